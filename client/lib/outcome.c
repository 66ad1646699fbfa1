/* Making, canceling, completing and freeing outcomes. */
#include "client/lib/check.h"
#include "client/lib/registry.h"
#include "client/lib/release.h"
#include "client/lib/request.h"

static int enter_to_make(phl_connection *connection, const phl_outcome *outcome,
                         phl_connection **entered)
{
    return outcome ? connection_enter(connection, entered) : FAIL_NULL("the new outcome");
}

/* Sends a request that names the outcome. */
static int ask_about(phl_outcome outcome, Phlwire__Request *request, uint64_t *number)
{
    ENTERED phl_connection *entered = NULL;
    int error = connection_enter_by(outcome.bits, KIND_OUTCOME, &entered);
    return error < 0 ? error : request_number(entered, request, number);
}

static int cancel(phl_outcome outcome, bool force)
{
    Phlwire__Cancel body = PHLWIRE__CANCEL__INIT;
    body.handle = outcome.bits;
    body.force = force;
    uint64_t found = 0;
    int error = ask_about(outcome, REQUEST(CANCEL, cancel, &body), &found);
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

int phl_outcome_id(phl_outcome outcome, phl_id *id)
{
    if (!id)
        return FAIL_NULL("the id");
    Phlwire__Handle subject = PHLWIRE__HANDLE__INIT;
    subject.handle = outcome.bits;
    return ask_about(outcome, REQUEST(OUTCOME_ID, outcome_id, &subject), id);
}

int phl_outcome_open(phl_connection *connection, phl_id id, phl_outcome *outcome)
{
    ENTERED phl_connection *entered = NULL;
    int error = enter_to_make(connection, outcome, &entered);
    if (error < 0)
        return error;
    Phlwire__Identified open = PHLWIRE__IDENTIFIED__INIT;
    open.id = id;
    return request_outcome(entered, REQUEST(OUTCOME_OPEN, outcome_open, &open), &open.handle,
                           outcome);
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
    return request_outcome(connection, REQUEST(COMBINE, combine, &message), &message.outcome,
                           outcome);
}

int phl_all(phl_connection *connection, const phl_outcome *members, size_t count,
            phl_outcome *outcome)
{
    ENTERED phl_connection *entered = NULL;
    int error = connection_enter(connection, &entered);
    return error ? error : combine(entered, PHLWIRE__COMBINE__RULE__ALL, members, count, outcome);
}

int phl_any(phl_connection *connection, const phl_outcome *members, size_t count,
            phl_outcome *outcome)
{
    ENTERED phl_connection *entered = NULL;
    int error = connection_enter(connection, &entered);
    return error ? error : combine(entered, PHLWIRE__COMBINE__RULE__ANY, members, count, outcome);
}

int phl_stopped(phl_outcome of, phl_outcome *outcome)
{
    ENTERED phl_connection *entered = NULL;
    int error = connection_enter_by(of.bits, KIND_OUTCOME, &entered);
    return error ? error : combine(entered, PHLWIRE__COMBINE__RULE__STOPPED, &of, 1, outcome);
}

int phl_external_new(phl_connection *connection, phl_outcome *outcome)
{
    ENTERED phl_connection *entered = NULL;
    int error = enter_to_make(connection, outcome, &entered);
    if (error < 0)
        return error;
    Phlwire__Handle made = PHLWIRE__HANDLE__INIT;
    error =
        request_outcome(entered, REQUEST(EXTERNAL_NEW, external_new, &made), &made.handle, outcome);
    if (error == 0)
        connection_hold(entered, handle_at(&entered->handles, made.handle));
    return error;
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
        connection_unhold(connection, handle_at(&connection->handles, bits));
    return error;
}

int phl_external_done(phl_outcome outcome, const void *result, size_t size)
{
    ENTERED phl_connection *entered = NULL;
    int error = connection_enter_by(outcome.bits, KIND_OUTCOME, &entered);
    if (error == 0)
        error = check_array(result, size, PHL_RESULT_MAX, "result");
    if (error < 0)
        return error;
    return complete(entered, outcome.bits, (ProtobufCBinaryData){size, (uint8_t *)result}, NULL);
}

int phl_external_fail(phl_outcome outcome, int code, const char *message)
{
    ENTERED phl_connection *entered = NULL;
    int error = connection_enter_by(outcome.bits, KIND_OUTCOME, &entered);
    if (error == 0)
        error = check_code(code);
    if (error < 0)
        return error;
    Phlwire__Error failure = error_to_wire(code, message);
    return complete(entered, outcome.bits, wire_text(NULL), &failure);
}

/* The release must wait for the callbacks, and those of an external would wait for the release. */
static void free_pinned(phl_connection *connection, struct handle *handle)
{
    if (!handle->calling)
        handle->kind = KIND_NONE;
    if (handle->flags & HANDLE_AWAITED)
        connection_wake(connection);
    if (handle->flags & HANDLE_HOLDS && connection_state_of(connection, handle) == PHL_PENDING) {
        Phlwire__Error failure =
            error_to_wire(EOWNERDEAD, "its creator freed the external without completing it");
        (void)complete(connection, handle->bits, wire_text(NULL), &failure);
    } else {
        connection_unhold(connection, handle);
    }
}

int phl_outcome_free(phl_outcome outcome)
{
    if (!outcome.bits)
        return 0;
    ENTERED phl_connection *entered = NULL;
    int error = connection_enter_by(outcome.bits, KIND_OUTCOME, &entered);
    if (error < 0)
        return error;
    struct handle *handle = handle_at(&entered->handles, outcome.bits);
    if (handle->flags & HANDLE_FREED)
        return FAIL(-ESTALE, "the outcome handle is stale: it was freed already");
    handle->flags |= HANDLE_FREED;
    if (handle->pins == 0)
        return release_handle(entered, handle, NULL);
    free_pinned(entered, handle);
    return 0;
}
