/*
 * Who wakes when jobs finish. The daemon keeps one Await for a session, the lowest, and answers it
 * with one Progress event. So while threads sleep for jobs to finish, either an Await is out that
 * comes in time for the first of each queue, or one of them is awake to send it.
 */
#pragma once

#include "client/lib/state/connection.h"

/* As last heard. Jobs that other requests add can finish before the library has counted them. */
static inline int64_t backlog_size(const phl_connection *connection)
{
    return (int64_t)(connection->jobs - connection->finished);
}

/* Whether a Progress event will come by the time that so many jobs have finished. */
static inline bool progress_is_awaited(const phl_connection *connection, uint64_t finished)
{
    return connection->awaited && connection->awaited <= finished;
}

/*
 * Wakes the submitters and finishers that may go on, and one of each that must ask again. It
 * follows each change to `awaited` or `uncounted_calls`, and each thread that stops waiting.
 */
void progress_wake(phl_connection *connection);
