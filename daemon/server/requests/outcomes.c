/* Requests about outcomes. */
#include "daemon/base/clock.h"
#include "daemon/remote/forward/collect.h"
#include "daemon/remote/proxy.h"
#include "daemon/server/admit/admit.h"
#include "daemon/server/requests/host_query.h"
#include "daemon/server/requests/route.h"
#include "daemon/server/support/grace.h"

static void canceled_in_host(struct call *call, struct host *host, Phlwire__HostReport *answer,
                             void *context)
{
    (void)host, (void)context;
    if (answer && answer->number <= PHL_AFTER_END)
        call->reply.number = answer->number;
}

/*
 * A client that is told that a job had ended expects its outcome to say so. Another thread may be
 * collecting the job, so this waits a little for that.
 */
static void await_retirement(struct outcome *outcome)
{
    enum {
        WAIT_NS = 20000000
    };
    messages_collect_job(job_of(outcome));
    for (uint64_t end = now_ns() + WAIT_NS;
         outcome_state_stable(outcome) == PHL_PENDING && now_ns() < end;)
        sched_yield();
    worker_report_completions();
}

static struct error *prepare_cancel(struct call *call)
{
    session_lock(call->session);
    struct outcome *outcome = handles_outcome(call->handles, call->request->cancel->handle);
    call->outcome = outcome ? outcome_ref(outcome) : NULL;
    session_unlock(call->session);
    if (!outcome)
        return call_stale("outcome");
    if (is_proxy(outcome))
        return NULL;
    struct canceler canceler = owner_as_canceler(&call->session->owner);
    int when = outcome_cancel_for_client(outcome, canceler, call->request->cancel->only_unstarted);
    call->reply.number = (uint64_t)when;
    defer_run();
    if (when == PHL_AFTER_END && outcome_is_job(outcome) && outcome_state(outcome) == PHL_PENDING)
        await_retirement(outcome);
    /* A detached job belongs to no session, but its program knows of a cancel that it asked for. */
    if (outcome_is_job(outcome) && job_of(outcome)->pid == call->session->owner.pid &&
        outcome_state(outcome) == PHL_CANCELED && outcome->error->canceler.owner == canceler.owner)
        error_mark_seen(outcome->error, canceler.owner);
    return NULL;
}

static struct error *serve_cancel(struct call *call)
{
    struct outcome *outcome = call->outcome;
    bool by_force = call->request->cancel->force;
    struct host *host = proxy_host(outcome);
    if (is_proxy(outcome))
        call->reply.number =
            outcome_state(outcome) == PHL_PENDING ? PHL_AFTER_START : PHL_AFTER_END;
    if (host) {
        struct canceler canceler = owner_as_canceler(&call->session->owner);
        proxy_note_cancel(outcome, canceler);
        host_query_ask(call, host,
                       HOST_COMMAND(CANCEL, .id = outcome->id, .number = canceler.owner,
                                    .flag = by_force,
                                    .only_unstarted = call->request->cancel->only_unstarted),
                       canceled_in_host, NULL);
    } else if (by_force && outcome_is_job(outcome) &&
               !grace_begin(&call->session->server->remote, job_of(outcome))) {
        return error_no_memory();
    }
    return NULL;
}

static struct error *serve_complete(struct call *call)
{
    const Phlwire__Complete *complete = call->request->complete;
    struct outcome *outcome = handles_outcome(call->handles, complete->handle);
    if (!outcome)
        return call_stale("outcome");
    if (!handles_find_kind(call->handles, complete->handle, HANDLE_EXTERNAL))
        return error_new(-EPERM, "only the handle that made an external outcome completes it");
    if (complete->result.len > PHL_RESULT_MAX)
        return error_new(-EMSGSIZE, "the result has %zu bytes, and the limit is %d",
                         complete->result.len, PHL_RESULT_MAX);

    call->shown = complete->error ? client_error(outcome, complete->error) : NULL;
    if (outcome_finish(outcome, call->shown, complete->result.data, complete->result.len))
        return NULL;
    struct services *services = call->session->owner.user->services;
    if (call->shown)
        services->late_error(services, call->shown);
    if (outcome_state(outcome) == PHL_CANCELED)
        return error_new(-ECANCELED, "the external outcome was canceled");
    return error_new(-EALREADY, "the external outcome was already completed");
}

static struct error *serve_outcome_id(struct call *call)
{
    struct outcome *outcome = handles_outcome(call->handles, call->request->outcome_id->handle);
    if (!outcome)
        return call_stale("outcome");
    if (!outcome_export(outcome))
        return error_no_memory();
    call->reply.number = outcome->id;
    return NULL;
}

static struct error *put_proxy(struct call *call)
{
    session_lock(call->session);
    handles_begin_request(call->handles);
    struct error *error = handles_reserve(call->handles, call->handle);
    if (!error)
        error =
            call_put_outcome(call, call->handle, HANDLE_OUTCOME, g_steal_pointer(&call->outcome));
    session_unlock(call->session);
    return error;
}

static void opened_in_host(struct call *call, struct host *host, Phlwire__HostReport *answer,
                           void *id)
{
    const Phlwire__JobInfo *info =
        answer && answer->jobs && answer->jobs->n_jobs == 1 ? answer->jobs->jobs[0] : NULL;
    if (!info || info->id != *(phl_id *)id || call->then)
        return;
    call->outcome = proxy_new(host, answer->serial, info);
    call->then = put_proxy;
}

/* It is no error to find nothing here, since a host may have the outcome. */
static struct error *prepare_outcome_open(struct call *call)
{
    call_find_id(call, call->request->outcome_open->id);
    return NULL;
}

static struct error *serve_outcome_open(struct call *call)
{
    const Phlwire__Identified *open = call->request->outcome_open;
    struct error *error = handles_reserve(call->handles, open->handle);
    if (error)
        return error;
    if (call->outcome)
        return call_put_outcome(call, open->handle, HANDLE_OUTCOME,
                                g_steal_pointer(&call->outcome));
    phl_id *id = call_alloc(call, sizeof *id);
    if (id) {
        *id = open->id;
        call->handle = open->handle;
        host_query_ask_all(call, HOST_COMMAND(WATCH, .id = open->id), opened_in_host, id);
    }
    return call_no_such_id(open->id);
}

static struct error *serve_outcome_state(struct call *call)
{
    uint64_t bits = call->request->outcome_state->handle;
    struct outcome *outcome = handles_outcome(call->handles, bits);
    if (!outcome)
        return call_stale("outcome");
    /* The handle may be released before the reply is sent, so the reply owns what it points to. */
    Phlwire__Settled *settled = call->reply.outcome = &call->settled;
    wire_outcome(settled, &call->wire_error, bits, outcome);
    outcome_word_stable(outcome);
    if (settled->error) {
        call->shown = error_ref(outcome->error);
        error_mark_seen(call->shown, call->session->owner.number);
    } else if (settled->result.len > 0) {
        settled->result.data = memcpy(call->result, outcome->result, settled->result.len);
    }
    return NULL;
}

static struct error *serve_forget(struct call *call)
{
    phl_id id = call->request->forget->id;
    if (!call_find_id(call, id))
        return call_no_such_id(id);
    if (!outcome_is_job(call->outcome))
        return error_new(-ENOENT, "that id is not a job's");
    return accounts_forget_job(call->session->server, job_of(call->outcome));
}

static struct error *serve_seen(struct call *call)
{
    const Phlwire__Handles *seen = call->request->seen;
    for (size_t i = 0; i < seen->n_handles; i++) {
        struct outcome *outcome = handles_outcome(call->handles, seen->handles[i]);
        if (outcome && outcome_state(outcome) > PHL_DONE)
            error_mark_seen(outcome->error, call->session->owner.number);
    }
    return NULL;
}

const struct route outcome_routes[] = {
    ROUTE(CANCEL, serve_cancel, ROUTE_ANY_USER, prepare_cancel),
    ROUTE(COMPLETE, serve_complete, ROUTE_LOCKED | ROUTE_ANY_THREAD),
    ROUTE(OUTCOME_ID, serve_outcome_id, ROUTE_LOCKED | ROUTE_ANY_THREAD),
    ROUTE(OUTCOME_OPEN, serve_outcome_open, ROUTE_LOCKED | ROUTE_ANY_USER, prepare_outcome_open),
    ROUTE(OUTCOME_STATE, serve_outcome_state, ROUTE_LOCKED | ROUTE_ANY_THREAD),
    ROUTE(FORGET, serve_forget, ROUTE_ANY_THREAD | ROUTE_ANY_USER),
    ROUTE(SEEN, serve_seen, ROUTE_LOCKED | ROUTE_ANY_THREAD),
    {0},
};
