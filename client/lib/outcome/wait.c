#include "client/lib/outcome/wait.h"

#include "client/lib/base/clock.h"
#include "client/lib/outcome/wait_edge.h"
#include "client/lib/state/registry.h"
#include "client/lib/transport/event.h"
#include "client/lib/transport/request.h"
#include "client/lib/transport/ring.h"

#define WAIT_SPIN INT64_C(20000)

static inline int current_state(phl_connection *connection, uint64_t bits, enum handle_kind kind)
{
    if (handle_check(&connection->handles, bits, kind) < 0)
        return -ESTALE;
    struct handle *handle = handle_at(&connection->handles, bits);
    int state = connection_state_of(connection, handle);
    /*
     * The Settled event may not have come yet, but a program that knows the state expects the
     * callbacks to be ready.
     */
    if (state != PHL_PENDING)
        connection_settle(connection, handle);
    return state;
}

static void spin(phl_connection *connection, uint64_t bits, int64_t duration)
{
    _Atomic uint64_t *settled = &connection_slot(connection, bits)->handle;
    uint64_t before = atomic_load_explicit(settled, memory_order_relaxed);
    if (before == bits)
        return;
    pthread_mutex_unlock(connection->lock);
    spin_while(settled, before, duration);
    pthread_mutex_lock(connection->lock);
}

static int sleep_for(phl_connection *connection, uint64_t bits, enum handle_kind kind,
                     int64_t deadline)
{
    wait_arm(connection, bits);
    ring_doorbell_if_needed(connection);
    /* Nothing is pending on a connection that is lost. */
    int state = current_state(connection, bits, kind);
    bool expired = false;
    struct wait_edge edge = {.handle = bits};
    INTERRUPTION(interruption);
    while (state == PHL_PENDING && !expired) {
        int64_t until = wait_edge_before_sleep(connection, &edge, deadline);
        handle_at(&connection->handles, bits)->flags |= HANDLE_AWAITED;
        int error = events_sleep(connection, connection_waiters(connection, bits), bits, until,
                                 &interruption);
        expired = deadline_passed(deadline);
        state = current_state(connection, bits, kind);
        if (state == PHL_PENDING && error < 0)
            state = error;
    }
    wait_edge_end(connection, &edge);
    return state;
}

static int wait_pending(phl_connection *connection, uint64_t bits, enum handle_kind kind,
                        int64_t timeout)
{
    if (timeout <= 0 && timeout != PHL_FOREVER) {
        ring_check_socket(connection);
        return current_state(connection, bits, kind);
    }
    int64_t deadline = deadline_after(timeout);
    if (connection->shared) {
        spin(connection, bits, timeout > 0 && timeout < WAIT_SPIN ? timeout : WAIT_SPIN);
        int state = current_state(connection, bits, kind);
        if (state != PHL_PENDING)
            return state;
    }
    return sleep_for(connection, bits, kind, deadline);
}

int wait_for(phl_connection *connection, uint64_t bits, enum handle_kind kind, int64_t timeout)
{
    request_debug_barrier(connection);
    int state = current_state(connection, bits, kind);
    return state == PHL_PENDING ? wait_pending(connection, bits, kind, timeout) : state;
}

/* The error as far as the library knows it, for when the daemon cannot be asked. */
static Phlwire__Error known_error(const phl_connection *connection, uint64_t bits)
{
    if (handle_at(&connection->handles, bits)->flags & HANDLE_LOST)
        return error_to_wire(ECONNRESET, connection->lost_reason);
    const struct outcome_slot *slot = connection_slot(connection, bits);
    if (slot->state == PHL_CANCELED)
        return error_to_wire(ECANCELED, "it was canceled, and the daemon cannot be asked why");
    return error_to_wire(slot->code, "it failed, and the daemon cannot be asked why");
}

/*
 * Asks the daemon for the handle's error, which then counts as seen. It makes *error or, if `error`
 * is NULL, sets the last error and returns its code.
 */
static int fetch_error(phl_connection *connection, uint64_t bits, phl_error **error)
{
    Phlwire__Error known = known_error(connection, bits);
    Phlwire__Handle subject = PHLWIRE__HANDLE__INIT;
    subject.handle = bits;
    Phlwire__Event *answer = NULL;
    (void)request_call(connection, REQUEST(OUTCOME_STATE, outcome_state, &subject), &answer);
    const Phlwire__Settled *settled = answer ? answer->reply->outcome : NULL;
    const Phlwire__Error *wire = settled && settled->error ? settled->error : &known;
    int code = error ? error_new(wire, error) : error_report(wire);
    frame_message_free((ProtobufCMessage *)answer);
    return code;
}

int wait_failure(phl_connection *connection, uint64_t bits)
{
    return fetch_error(connection, bits, NULL);
}

void wait_mark_seen(phl_connection *connection, struct handle *handle)
{
    if ((handle->flags & HANDLE_USED) || connection->lost)
        return;
    handle->flags |= HANDLE_USED; /* its release may overtake the request, and says the same */
    Phlwire__Handles seen = PHLWIRE__HANDLES__INIT;
    seen.handles = &(uint64_t){handle->bits};
    seen.n_handles = 1;
    (void)request_send(connection, REQUEST(SEEN, seen, &seen));
}

static inline int wait_and_mark_seen(phl_outcome outcome, int64_t timeout, phl_connection **locked)
{
    int state = connection_lock_by_handle(outcome.bits, KIND_OUTCOME, locked);
    if (state < 0)
        return state;
    struct handle_table *handles = &(*locked)->handles;
    state = wait_for(*locked, outcome.bits, KIND_OUTCOME, timeout);
    if (state > PHL_DONE)
        wait_mark_seen(*locked, handle_at(handles, outcome.bits));
    return state;
}

int phl_wait(phl_outcome outcome, int64_t timeout)
{
    AUTO_UNLOCK phl_connection *locked = NULL;
    return wait_and_mark_seen(outcome, timeout, &locked);
}

int phl_poll(phl_outcome outcome)
{
    AUTO_UNLOCK phl_connection *locked = NULL;
    return wait_and_mark_seen(outcome, 0, &locked);
}

int phl_result(phl_outcome outcome, void *result, size_t size)
{
    if (size && !result)
        return FAIL_NULL("the result");
    AUTO_UNLOCK phl_connection *locked = NULL;
    int state = wait_and_mark_seen(outcome, PHL_FOREVER, &locked);
    if (state != PHL_DONE)
        return state < 0 ? state : wait_failure(locked, outcome.bits);
    const struct outcome_slot *slot = connection_slot(locked, outcome.bits);
    uint32_t actual = slot->result_size;
    if (actual > size || actual > PHL_RESULT_MAX)
        return FAIL(-EMSGSIZE, "the result has %u bytes, and there is room for %zu", actual, size);
    if (actual)
        memcpy(result, slot->result, actual);
    return (int)actual;
}

int phl_outcome_error(phl_outcome outcome, phl_error **error)
{
    if (!error)
        return FAIL_NULL("the error");
    AUTO_UNLOCK phl_connection *locked = NULL;
    int state = wait_and_mark_seen(outcome, 0, &locked);
    if (state == PHL_PENDING || state == PHL_DONE)
        return FAIL(-ENOMSG, "the outcome is %s, so it has no error",
                    state == PHL_DONE ? "done" : "pending");
    return state < 0 ? state : fetch_error(locked, outcome.bits, error);
}
