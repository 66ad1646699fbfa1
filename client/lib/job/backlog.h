/* The session's unfinished jobs: the high-water mark, and waiting for them all. */
#pragma once

#include "client/lib/state/progress.h"

int backlog_make_room(phl_connection *connection, bool may_wait);

/*
 * Returns when another job may be submitted, or -EAGAIN instead of waiting. -ENOBUFS if this
 * session's jobs alone fill the user's quota. May unlock.
 */
static inline int backlog_admit(phl_connection *connection, bool may_wait)
{
    int64_t size = backlog_size(connection);
    if (size < connection->limits.jobs && (size < connection->high_water || connection->leases))
        return 0;
    return backlog_make_room(connection, may_wait);
}

/*
 * Waits until the session has no unfinished job. Returns PHL_DONE, PHL_PENDING if the time ran out,
 * or a negative errno. May unlock.
 */
int backlog_wait_until_empty(phl_connection *connection, int64_t timeout);
