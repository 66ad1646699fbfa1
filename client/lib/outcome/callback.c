/*
 * Registers callbacks and runs them. A callback pins its outcome's handle. If the program frees a
 * pinned handle, it becomes stale for the program, is valid again while a callback runs, and is
 * released after the last one.
 */
#include "client/lib/base/clock.h"
#include "client/lib/outcome/wait.h"
#include "client/lib/state/registry.h"
#include "client/lib/transport/event.h"
#include "client/lib/transport/release.h"
#include "client/lib/transport/request.h"
#include "client/lib/transport/ring.h"

#include <limits.h>
#include <stdlib.h>

int phl_notify(phl_outcome outcome, phl_callback *callback, void *context)
{
    AUTO_UNLOCK phl_connection *locked = NULL;
    int error = connection_lock_by_handle(outcome.bits, KIND_OUTCOME, &locked);
    if (error < 0)
        return error;
    if (!callback)
        return FAIL_NULL("the callback");
    struct callback *made = malloc(sizeof *made);
    if (!made)
        return FAIL_MEMORY();
    struct handle *handle = handle_at(&locked->handles, outcome.bits);
    *made = (struct callback){handle->callbacks, callback, context, outcome};
    handle->callbacks = made;
    handle->pins++;
    locked->callbacks++;

    if (connection_state_of(locked, handle) == PHL_PENDING)
        wait_arm(locked, outcome.bits);
    if (connection_state_of(locked, handle) != PHL_PENDING)
        connection_settle(locked, handle);
    else if (handle->flags & HANDLE_ACQUIRED)
        ring_doorbell_if_needed(
            locked); /* a grant needs no worker, and the program may sleep elsewhere */
    if (locked->ready.epoll >= 0)
        request_debug_barrier(locked);
    return 0;
}

int phl_descriptor(phl_connection *connection)
{
    AUTO_UNLOCK phl_connection *locked = NULL;
    int error = connection_lock(connection, &locked);
    if (error < 0)
        return error;
    if (locked->callbacks && locked->ready.epoll < 0)
        request_debug_barrier(locked);
    return callback_queue_descriptor(&locked->ready, locked->socket);
}

/* Makes the handle valid for a callback that is about to run, and returns the outcome's state. */
static int expose_handle(phl_connection *connection, struct handle *handle)
{
    int state = connection_state_of(connection, handle);
    handle->kind = KIND_OUTCOME;
    handle->calling++;
    if (state > PHL_DONE)
        wait_mark_seen(connection, handle);
    return state;
}

static void unpin(phl_connection *connection, struct handle *handle)
{
    connection->callbacks--;
    handle->calling--;
    handle->pins--;
    if (!(handle->flags & HANDLE_FREED) || handle->calling)
        return;
    handle->kind = KIND_NONE;
    if (handle->pins == 0)
        (void)release_handle(connection, handle, NULL);
}

/*
 * Runs the oldest ready callback without the lock. If the callback forks, this fails in the child
 * and leaves the connection unlocked.
 */
static int run_one(phl_connection **locked)
{
    phl_connection *connection = *locked;
    struct callback *taken = callback_queue_take(&connection->ready);
    struct callback callback = *taken;
    free(taken);
    struct handle *handle = handle_at(&connection->handles, callback.outcome.bits);
    int state = expose_handle(connection, handle);
    connection_unlock(locked);
    callback.function(callback.outcome, state, callback.context);
    int error = connection_lock(connection, locked);
    if (error == 0)
        unpin(connection, handle);
    return error;
}

/* A thread that was woken for a callback does not fail, since no other would be woken for it. */
static int wait_until_ready(phl_connection *connection, int64_t timeout)
{
    int64_t deadline = deadline_after(timeout);
    request_debug_barrier(connection);
    events_drain(connection);
    if (connection->ready.count == 0)
        ring_doorbell_if_needed(connection);
    int error = 0;
    INTERRUPTION(interruption);
    while (connection->ready.count == 0 && error == 0 && !connection->lost &&
           !deadline_passed(deadline))
        error = events_sleep(connection, &connection->dispatchers, 0, deadline, &interruption);
    return connection->ready.count > 0 ? 0 : error;
}

int phl_dispatch(phl_connection *connection, int64_t timeout)
{
    AUTO_UNLOCK phl_connection *locked = NULL;
    int error = connection_lock(connection, &locked);
    if (error == 0)
        error = wait_until_ready(connection, timeout);
    if (error < 0)
        return error;
    /*
     * Callbacks that become ready meanwhile wait for the next call, or this one might never return.
     */
    int limit = connection->ready.count < INT_MAX ? (int)connection->ready.count : INT_MAX;
    int ran = 0;
    for (; ran < limit && connection->ready.count > 0; ran++) {
        error = run_one(&locked);
        if (error < 0)
            return error;
    }
    callback_queue_signal(&connection->ready);
    return ran ? ran : connection_check(connection);
}
