/*
 * The backlog is the number of the session's unfinished jobs. This keeps it below the high-water
 * mark and the user's quota, and waits for it to empty.
 */
#pragma once

#include "client/lib/state/progress.h"

/* The slow path of backlog_admit(). */
int backlog_make_room(phl_connection *connection, bool may_wait);

/*
 * Returns 0 once another job may be submitted, and may unlock. At the high-water mark it waits
 * until half of the backlog has finished, or without `may_wait` returns -EAGAIN. Returns -ENOBUFS
 * if this session's jobs alone fill the user's quota. The wait may fail as events_sleep() does.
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
