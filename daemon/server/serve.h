/*
 * The loop that serves a session's requests in order. A request on the socket names the ring
 * position that it follows, and the ring is admitted up to there first. So calls take effect in
 * order whichever way they travel.
 *
 * The event loop serves a session in its user's turns (io/event/loop_share.h). What could take long
 * goes to the user's thread (session/offloading.h): a large user's ring, a request for which
 * dispatch_needs_thread() is true, and any user's frame of over 64 KiB. The session goes there as a
 * whole, and the event loop leaves it alone until it comes back. The thread serves on until it
 * meets a request that needs the loop.
 */
#pragma once

#include "daemon/server/session/session.h"

/* Makes session_serve() and session_resume() lead here for a new session. */
void serve_attach(struct session *session);
