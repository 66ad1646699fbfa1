/*
 * Lets a call ask hosts, without holding up the event loop. The session's later requests wait, and
 * the reply is sent once every host has answered or has been given up on after 2 s of silence. All
 * of this runs on the event loop.
 */
#pragma once

#include "daemon/remote/host/control.h"
#include "daemon/server/requests/call.h"

/*
 * Gets a host's answer, or NULL if there is none. The answer lasts as long as the call. The request
 * has been freed by now.
 */
typedef void host_query_handler(struct call *call, struct host *host, Phlwire__HostReport *answer,
                                void *context);

/*
 * Sends the command. `handler` may be NULL. It may ask again, and may replace the call's `error`.
 */
void host_query_ask(struct call *call, struct host *host, Phlwire__HostCommand *command,
                    host_query_handler *handler, void *context);

/* Whether the host has jobs that the client may see. */
bool host_query_concerns(const struct call *call, struct host *host);

/* Asks each host for which host_query_concerns() is true. Returns whether there are any. */
bool host_query_ask_all(struct call *call, Phlwire__HostCommand *command,
                        host_query_handler *handler, void *context);
