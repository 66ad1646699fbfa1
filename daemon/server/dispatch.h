/*
 * Runs the handler of a request from the socket, on the thread and under the lock that its route
 * asks for (requests/route.h). A call begins on the event loop or on the user's thread. If it does
 * not finish early there, it ends on the event loop.
 */
#pragma once

#include "daemon/server/requests/call.h"

/* Indexes the routes. It comes before any of the other functions. */
void dispatch_init(void);

/* Whether serving the request could hold up the event loop. */
bool dispatch_needs_thread(struct session *session, const Phlwire__Request *request);

/* Makes the call, and runs its route's `prepare`. NULL if it has ended the session instead. */
struct call *dispatch_begin(struct session *session, const Phlwire__Request *request);

/* On the user's thread: serves, answers and frees the call. False if that needs the event loop. */
bool dispatch_finish_early(struct call *call);

/*
 * On the event loop: serves the call and takes it over. If it has to wait for something, the
 * session is paused until it is answered. The request may be freed afterwards in either case.
 */
void dispatch_end(struct call *call);
