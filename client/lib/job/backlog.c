#include "client/lib/job/backlog.h"

#include "client/lib/base/clock.h"
#include "client/lib/outcome/wait_edge.h"
#include "client/lib/transport/event.h"
#include "client/lib/transport/request.h"
#include "client/lib/transport/ring.h"

static int64_t backlog_now(phl_connection *connection)
{
    if (connection->shared) {
        uint64_t finished = atomic_load(&connection->shared->finished);
        if (finished > connection->finished)
            connection->finished = finished;
    }
    return backlog_size(connection);
}

/* Brings the count up to date for a call that will not wait for a Progress event. */
static int refresh(phl_connection *connection)
{
    if (!connection->shared)
        return request_call(connection, EMPTY_REQUEST(DOORBELL, doorbell), NULL);
    ring_check_socket(connection);
    return connection_check(connection);
}

/* One step towards a backlog of `size`: either asks for a Progress event or sleeps for it. */
static int step_towards(phl_connection *connection, struct wait_queue *queue, int64_t size,
                        int64_t deadline, struct interruption *interruption)
{
    Phlwire__Await await = PHLWIRE__AWAIT__INIT;
    await.finished = connection->jobs - (uint64_t)size;
    if (connection->lost)
        return connection_check(connection);
    if (progress_is_awaited(connection, await.finished)) {
        /* Finishers all wait for the same thing, however many jobs there were when they came. */
        return events_sleep(connection, queue, queue == &connection->finishers ? 0 : await.finished,
                            deadline, interruption);
    }
    connection->awaited = await.finished;
    int error = request_send(connection, REQUEST(AWAIT, await, &await));
    if (error < 0)
        connection->awaited = 0;
    return error;
}

/* Jobs that other threads add meanwhile do not count, or they could keep this one out for ever. */
static int wait_for_half(phl_connection *connection)
{
    uint64_t before = connection->jobs;
    int error = 0;
    INTERRUPTION(interruption);
    while (error == 0 && !connection->leases) {
        int64_t added = (int64_t)(connection->jobs - before);
        int64_t enough = connection->high_water / 2 + (added > 0 ? added : 0);
        if (backlog_now(connection) <= enough)
            break;
        error = step_towards(connection, &connection->submitters, enough, NEVER, &interruption);
    }
    progress_wake(connection);
    return error;
}

static int keep_to_high_water(phl_connection *connection, bool may_wait)
{
    if (backlog_now(connection) < connection->high_water || connection->leases)
        return 0;
    if (!may_wait || !connection->shared) {
        int error = refresh(connection);
        if (error < 0 || backlog_now(connection) < connection->high_water || connection->leases)
            return error;
    }
    if (!may_wait)
        return FAIL(-EAGAIN, "the connection is at its high-water mark of %lld unfinished jobs",
                    (long long)connection->high_water);
    request_debug_barrier(connection);
    return wait_for_half(connection);
}

/*
 * Asks the daemon before it refuses, since the limit may have changed and jobs may have finished.
 */
static int keep_to_quota(phl_connection *connection)
{
    static const char name[] = "jobs";
    if (backlog_now(connection) < connection->limits.jobs)
        return 0;
    Phlwire__Event *answer;
    int error = request_call(connection, EMPTY_REQUEST(LIMITS, limits), &answer);
    if (error < 0)
        return error;
    for (size_t i = 0; i < answer->reply->n_limits; i++) {
        const Phlwire__LimitInfo *limit = answer->reply->limits[i];
        if (limit->name.len != strlen(name) || memcmp(limit->name.data, name, strlen(name)) != 0)
            continue;
        connection->limits.jobs = (int64_t)(limit->value & INT64_MAX);
        if (limit->used >= limit->value)
            error = FAIL(-ENOBUFS, "the limit \"jobs\" of %llu unfinished jobs per user is reached",
                         (unsigned long long)limit->value);
    }
    frame_message_free(&answer->base);
    return error;
}

int backlog_make_room(phl_connection *connection, bool may_wait)
{
    int error = keep_to_high_water(connection, may_wait);
    return error < 0 ? error : keep_to_quota(connection);
}

/* Returns PHL_DONE, PHL_PENDING or a negative errno. */
static int wait_until_empty(phl_connection *connection, struct wait_edge *edge, int64_t timeout)
{
    int64_t deadline = deadline_after(timeout);
    request_debug_barrier(connection);
    int error = 0;
    bool expired = deadline_passed(deadline);
    if (expired && backlog_now(connection) > 0)
        error = refresh(connection);
    INTERRUPTION(interruption);
    while (error == 0 && !connection->lost) {
        bool empty = backlog_now(connection) <= 0;
        /*
         * A job that another thread's call added may have finished before it was counted. That
         * makes the backlog look smaller than it is.
         */
        if (empty && connection->uncounted_calls == 0)
            return PHL_DONE;
        if (expired)
            return PHL_PENDING;
        if (empty)
            error = events_sleep(connection, &connection->finishers, 0, deadline, &interruption);
        else
            error = step_towards(connection, &connection->finishers, 0,
                                 wait_edge_before_sleep(connection, edge, deadline), &interruption);
        expired = deadline_passed(deadline);
    }
    return error < 0 ? error : connection_check(connection);
}

int backlog_wait_until_empty(phl_connection *connection, int64_t timeout)
{
    struct wait_edge edge = {0};
    int state = wait_until_empty(connection, &edge, timeout);
    progress_wake(connection);
    wait_edge_end(connection, &edge);
    return state;
}
