/*
 * The end of a session, on the event loop, in two stages. Closing admits what is left in its ring,
 * cancels its jobs and releases its handles. For a large user, the user's thread does that. The
 * session is freed once its last job has ended.
 */
#pragma once

#include "daemon/server/session/session.h"

/*
 * Closes it, unless that has begun. One that is with its user's thread must have a silent channel,
 * and closes when it comes back.
 */
void session_close(struct session *session);

/*
 * Frees a closed session if its jobs have all ended, and otherwise has its `wakeup` fire again.
 * `is_overdue` says that they have had their grace period, so their hosts are made to stop them.
 */
void session_reap(struct session *session, bool is_overdue);
