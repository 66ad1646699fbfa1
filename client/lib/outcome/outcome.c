/* Making, canceling, completing and freeing outcomes. */
#include "client/lib/base/check.h"
#include "client/lib/state/registry.h"
#include "client/lib/transport/credit.h"
#include "client/lib/transport/release.h"
#include "client/lib/transport/request.h"

#include <phalanstery/io.h>

static int lock_to_make(phl_connection *connection, const phl_outcome *outcome,
                        phl_connection **locked)
{
    return outcome ? connection_lock(connection, locked) : FAIL_NULL("the new outcome");
}

/* Stores the new handle in *outcome, or frees it if `error` is negative. Returns `error`. */
static int return_outcome(phl_connection *connection, int error, uint64_t bits,
                          phl_outcome *outcome)
{
    if (error < 0)
        handle_free(&connection->handles, bits);
    else
        outcome->bits = bits;
    return error;
}

/* Sends a request that names the outcome. */
static int call_on_outcome(phl_outcome outcome, Phlwire__Request *request, uint64_t *number)
{
    AUTO_UNLOCK phl_connection *locked = NULL;
    int error = connection_lock_by_handle(outcome.bits, KIND_OUTCOME, &locked);
    return error < 0 ? error : request_number(locked, request, number);
}

static int cancel(phl_outcome outcome, bool force)
{
    Phlwire__Cancel body = PHLWIRE__CANCEL__INIT;
    body.handle = outcome.bits;
    body.force = force;
    uint64_t found = 0;
    int error = call_on_outcome(outcome, REQUEST(CANCEL, cancel, &body), &found);
    return error < 0 ? error : (int)found;
}

int phl_cancel(phl_outcome outcome)
{
    return cancel(outcome, false);
}

int phl_cancel_force(phl_outcome outcome)
{
    return cancel(outcome, true);
}

/* The daemon answers none of the requests, so that many cost little more than one. */
int phl_cancel_each(phl_connection *connection, const phl_outcome *outcomes, size_t count,
                    uint32_t flags)
{
    AUTO_UNLOCK phl_connection *locked = NULL;
    int error = connection_lock(connection, &locked);
    if (error == 0)
        error = check_array(outcomes, count, SIZE_MAX, "outcomes");
    if (error == 0)
        error = handle_check_outcomes(&locked->handles, outcomes, count);
    if (error < 0)
        return error;
    if (flags & ~(uint32_t)(PHL_CANCEL_FORCE | PHL_CANCEL_UNSTARTED))
        return FAIL(-EINVAL, "the cancel has unknown flags");
    if ((flags & PHL_CANCEL_UNSTARTED) && locked->version < PROTOCOL_UNSTARTED)
        return FAIL(-EPROTONOSUPPORT, "the daemon is too old to cancel only what has not started");
    Phlwire__Cancel body = PHLWIRE__CANCEL__INIT;
    body.force = (flags & PHL_CANCEL_FORCE) != 0;
    body.only_unstarted = (flags & PHL_CANCEL_UNSTARTED) != 0;
    for (size_t i = 0; error == 0 && i < count; i++) {
        body.handle = outcomes[i].bits;
        error = request_send(locked, REQUEST(CANCEL, cancel, &body));
    }
    return error < 0 ? error : request_call(locked, EMPTY_REQUEST(FLUSH, flush), NULL);
}

int phl_outcome_id(phl_outcome outcome, phl_id *id)
{
    if (!id)
        return FAIL_NULL("the id");
    Phlwire__Handle subject = PHLWIRE__HANDLE__INIT;
    subject.handle = outcome.bits;
    return call_on_outcome(outcome, REQUEST(OUTCOME_ID, outcome_id, &subject), id);
}

int phl_outcome_open(phl_connection *connection, phl_id id, phl_outcome *outcome)
{
    AUTO_UNLOCK phl_connection *locked = NULL;
    int error = lock_to_make(connection, outcome, &locked);
    if (error < 0)
        return error;
    Phlwire__Identified open = PHLWIRE__IDENTIFIED__INIT;
    open.id = id;
    return request_outcome(locked, REQUEST(OUTCOME_OPEN, outcome_open, &open), &open.handle,
                           outcome);
}

/* Whether the members' known states already make the composite final. */
static bool is_decided(const phl_connection *connection, const Phlwire__Combine *message)
{
    bool any_pending = false;
    for (size_t i = 0; i < message->n_members; i++) {
        const struct handle *member = handle_at(&connection->handles, message->members[i]);
        int state = connection_state_of(connection, member);
        if (state == PHL_PENDING)
            any_pending = true;
        else if ((state == PHL_DONE) == (message->rule == PHLWIRE__COMBINE__RULE__ANY))
            return true;
    }
    return !any_pending;
}

/*
 * Returns false if the request must go by socket. A composite that is already decided does, so that
 * a poll right after the call finds it final.
 */
static bool combine_by_ring(phl_connection *connection, const Phlwire__Combine *message)
{
    if (message->n_members > RECORD_MEMBERS_MAX || is_decided(connection, message))
        return false;
    uint32_t count = (uint32_t)message->n_members;
    size_t size = sizeof(struct record_combine) + count * sizeof(uint64_t);
    struct record_combine *record =
        credit_spend(connection, message->outcome, size, credit_for_members(count));
    if (!record)
        return false;
    *record = (struct record_combine){
        {(uint32_t)size, RECORD_COMBINE}, message->outcome, message->rule, count};
    memcpy(record + 1, message->members, count * sizeof(uint64_t));
    ring_publish(connection, size);
    return true;
}

static int combine(phl_connection *connection, Phlwire__Combine__Rule rule,
                   const phl_outcome *members, size_t count, phl_outcome *outcome)
{
    if (!outcome)
        return FAIL_NULL("the new outcome");
    int error = check_array(members, count, connection->limits.members, "members");
    if (error == 0)
        error = handle_check_outcomes(&connection->handles, members, count);
    if (error < 0)
        return error;
    Phlwire__Combine message = PHLWIRE__COMBINE__INIT;
    message.rule = rule;
    message.n_members = count;
    message.members = (uint64_t *)members;
    error = handle_new(&connection->handles, KIND_OUTCOME, &message.outcome);
    if (error == 0 && !combine_by_ring(connection, &message))
        error = request_call(connection, REQUEST(COMBINE, combine, &message), NULL);
    return return_outcome(connection, error, message.outcome, outcome);
}

int phl_all(phl_connection *connection, const phl_outcome *members, size_t count,
            phl_outcome *outcome)
{
    AUTO_UNLOCK phl_connection *locked = NULL;
    int error = connection_lock(connection, &locked);
    return error ? error : combine(locked, PHLWIRE__COMBINE__RULE__ALL, members, count, outcome);
}

int phl_any(phl_connection *connection, const phl_outcome *members, size_t count,
            phl_outcome *outcome)
{
    AUTO_UNLOCK phl_connection *locked = NULL;
    int error = connection_lock(connection, &locked);
    return error ? error : combine(locked, PHLWIRE__COMBINE__RULE__ANY, members, count, outcome);
}

int phl_stopped(phl_outcome of, phl_outcome *outcome)
{
    AUTO_UNLOCK phl_connection *locked = NULL;
    int error = connection_lock_by_handle(of.bits, KIND_OUTCOME, &locked);
    return error ? error : combine(locked, PHLWIRE__COMBINE__RULE__STOPPED, &of, 1, outcome);
}

int phl_external_new(phl_connection *connection, phl_outcome *outcome)
{
    AUTO_UNLOCK phl_connection *locked = NULL;
    int error = lock_to_make(connection, outcome, &locked);
    if (error < 0)
        return error;
    Phlwire__Handle made = PHLWIRE__HANDLE__INIT;
    error = handle_new(&locked->handles, KIND_OUTCOME, &made.handle);
    struct record_external record = {{sizeof record, RECORD_EXTERNAL}, made.handle};
    if (error == 0 && !credit_send(locked, made.handle, &record.header))
        error = request_call(locked, REQUEST(EXTERNAL_NEW, external_new, &made), NULL);
    if (error == 0)
        connection_begin_lease(locked, handle_at(&locked->handles, made.handle));
    return return_outcome(locked, error, made.handle, outcome);
}

static int complete(phl_connection *connection, uint64_t bits, ProtobufCBinaryData result,
                    Phlwire__Error *failure)
{
    Phlwire__Complete message = PHLWIRE__COMPLETE__INIT;
    message.handle = bits;
    message.result = result;
    message.error = failure;
    int error = request_call(connection, REQUEST(COMPLETE, complete, &message), NULL);
    bool final = error == 0 || error == -ECANCELED || error == -EALREADY;
    if (final && handle_in_table(&connection->handles, bits))
        connection_end_lease(connection, handle_at(&connection->handles, bits));
    return error;
}

int phl_external_done(phl_outcome outcome, const void *result, size_t size)
{
    AUTO_UNLOCK phl_connection *locked = NULL;
    int error = connection_lock_by_handle(outcome.bits, KIND_OUTCOME, &locked);
    if (error == 0)
        error = check_array(result, size, PHL_RESULT_MAX, "result");
    if (error < 0)
        return error;
    return complete(locked, outcome.bits, (ProtobufCBinaryData){size, (uint8_t *)result}, NULL);
}

int phl_external_fail(phl_outcome outcome, int code, const char *message)
{
    AUTO_UNLOCK phl_connection *locked = NULL;
    int error = connection_lock_by_handle(outcome.bits, KIND_OUTCOME, &locked);
    if (error == 0)
        error = check_code(code);
    if (error < 0)
        return error;
    Phlwire__Error failure = error_to_wire(code, message);
    return complete(locked, outcome.bits, wire_text(NULL), &failure);
}

/*
 * Frees an outcome that still has callbacks. Its release has to wait for them. Those of a pending
 * external would in turn wait for the release, so the external is failed here.
 */
static void free_pinned(phl_connection *connection, struct handle *handle)
{
    if (!handle->calling)
        handle->kind = KIND_NONE;
    connection_wake_waiters(connection, handle);
    if (handle->flags & HANDLE_LEASE && connection_state_of(connection, handle) == PHL_PENDING) {
        Phlwire__Error failure =
            error_to_wire(EOWNERDEAD, "its creator freed the external without completing it");
        (void)complete(connection, handle->bits, wire_text(NULL), &failure);
    } else {
        connection_end_lease(connection, handle);
    }
}

int phl_outcome_free(phl_outcome outcome)
{
    if (!outcome.bits)
        return 0;
    AUTO_UNLOCK phl_connection *locked = NULL;
    int error = connection_lock_by_handle(outcome.bits, KIND_OUTCOME, &locked);
    if (error < 0)
        return error;
    struct handle *handle = handle_at(&locked->handles, outcome.bits);
    if (handle->flags & HANDLE_FREED)
        return FAIL(-ESTALE, "the outcome handle is stale: it was freed already");
    handle->flags |= HANDLE_FREED;
    if (handle->pins == 0)
        return release_handle(locked, handle, NULL);
    free_pinned(locked, handle);
    return 0;
}

int phl_timer(phl_connection *connection, int64_t delay, phl_outcome *outcome)
{
    if (!outcome)
        return FAIL_NULL("the new outcome");
    if (delay < 0)
        return FAIL(-EINVAL, "the timer's delay is negative");
    Phlwire__Timer timer = PHLWIRE__TIMER__INIT;
    timer.delay = (uint64_t)delay;
    AUTO_UNLOCK phl_connection *locked = NULL;
    int error = connection_lock(connection, &locked);
    if (error < 0)
        return error;
    return request_outcome(locked, REQUEST(TIMER, timer, &timer), &timer.outcome, outcome);
}

int phl_forget(phl_connection *connection, phl_id job)
{
    AUTO_UNLOCK phl_connection *locked = NULL;
    int error = connection_lock(connection, &locked);
    if (error < 0)
        return error;
    Phlwire__Identified forget = PHLWIRE__IDENTIFIED__INIT;
    forget.id = job;
    return request_call(locked, REQUEST(FORGET, forget, &forget), NULL);
}
