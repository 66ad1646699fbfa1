/*
 * Decides which sleeping threads to wake when jobs finish.
 *
 * The daemon keeps one Await for each session, the one with the lowest count, and answers it with
 * one Progress event. So while threads sleep until jobs finish, one of two things holds for each
 * wait queue: an Await has been sent that will be answered in time for its first thread, or one of
 * its threads is awake to send that Await.
 */
#pragma once

#include "client/lib/state/connection.h"

/*
 * Returns the number of unfinished jobs, as last reported. It can be negative, because a job that
 * another request adds can finish before the library has counted it.
 */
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
 * Wakes the submitters and finishers that may go on, and the first of each queue if it must send a
 * new Await. Call it after each change to `awaited` or `uncounted_calls`, and whenever a thread
 * stops waiting.
 */
void progress_wake(phl_connection *connection);
