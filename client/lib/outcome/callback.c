/*
 * Registering callbacks and running them. A callback pins its handle: one that the program frees
 * meanwhile is hidden, shown again while a callback runs, and released after the last.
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
    ENTERED phl_connection *entered = NULL;
    int error = connection_enter_by(outcome.bits, KIND_OUTCOME, &entered);
    if (error < 0)
        return error;
    if (!callback)
        return FAIL_NULL("the callback");
    struct callback *made = malloc(sizeof *made);
    if (!made)
        return FAIL_MEMORY();
    struct handle *handle = handle_at(&entered->handles, outcome.bits);
    *made = (struct callback){handle->callbacks, callback, context, outcome};
    handle->callbacks = made;
    handle->pins++;
    entered->callbacks++;

    if (connection_state_of(entered, handle) == PHL_PENDING)
        wait_arm(entered, outcome.bits);
    if (connection_state_of(entered, handle) != PHL_PENDING)
        connection_settle(entered, handle);
    else if (handle->flags & HANDLE_ACQUIRED)
        ring_hurry(entered); /* a grant needs no worker, and the program may sleep elsewhere */
    if (entered->due.epoll >= 0)
        request_lockstep(entered);
    return 0;
}

int phl_descriptor(phl_connection *connection)
{
    ENTERED phl_connection *entered = NULL;
    int error = connection_enter(connection, &entered);
    if (error < 0)
        return error;
    if (entered->callbacks && entered->due.epoll < 0)
        request_lockstep(entered);
    return due_descriptor(&entered->due, entered->socket);
}

/* Returns the state for the callback. */
static int show(phl_connection *connection, struct handle *handle)
{
    int state = connection_state_of(connection, handle);
    handle->kind = KIND_OUTCOME;
    handle->calling++;
    if (state > PHL_DONE)
        wait_tell_seen(connection, handle);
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

/* Runs the oldest without the lock. Fails, and stays out, only in a child that it forks. */
static int run_one(phl_connection **entered)
{
    phl_connection *connection = *entered;
    struct callback *taken = due_take(&connection->due);
    struct callback callback = *taken;
    free(taken);
    struct handle *handle = handle_at(&connection->handles, callback.outcome.bits);
    int state = show(connection, handle);
    connection_leave(entered);
    callback.function(callback.outcome, state, callback.context);
    int error = connection_enter(connection, entered);
    if (error == 0)
        unpin(connection, handle);
    return error;
}

static void wait_until_due(phl_connection *connection, int64_t timeout)
{
    int64_t deadline = deadline_after(timeout);
    request_lockstep(connection);
    events_drain(connection);
    if (connection->due.count == 0)
        ring_hurry(connection);
    while (connection->due.count == 0 && !connection->lost && !deadline_passed(deadline))
        events_sleep(connection, &connection->dispatchers, 0, deadline);
}

int phl_dispatch(phl_connection *connection, int64_t timeout)
{
    ENTERED phl_connection *entered = NULL;
    int error = connection_enter(connection, &entered);
    if (error < 0)
        return error;
    wait_until_due(connection, timeout);
    /* Those that become due meanwhile wait for the next call, or this one might never return. */
    int limit = connection->due.count < INT_MAX ? (int)connection->due.count : INT_MAX;
    int ran = 0;
    for (; ran < limit && connection->due.count > 0; ran++) {
        error = run_one(&entered);
        if (error < 0)
            return error;
    }
    due_signal(&connection->due);
    return ran ? ran : connection_check(connection);
}
