/* Requests about the connection, and the socket's form of those that a ring can carry. */
#include "daemon/runtime/job/worker.h"
#include "daemon/server/admit/admit.h"
#include "daemon/server/admit/create.h"
#include "daemon/server/admit/ring_poller.h"
#include "daemon/server/requests/debug_barrier.h"
#include "daemon/server/requests/route.h"
#include "daemon/server/session/server.h"

enum {
    ENTRIES_MAX = 2 * (LIMIT_ACCESSES + LIMIT_AFTER)
};

static_assert((int)LIMIT_HANDLES <= (int)RING_SLOTS && (int)LIMIT_FRAME <= (int)FRAME_MAX,
              "the protocol has room");

static struct error *serve_hello(struct call *call)
{
    struct session *session = call->session;
    const Phlwire__Hello *hello = call->request->hello;
    if (session->greeted)
        return error_new(-EPROTO, "the session has already begun");
    if (hello->version < PROTOCOL_OLDEST)
        return error_new(-EPROTONOSUPPORT, "there is no protocol version %u", hello->version);
    if (session->came_during_drain && session->server->has_successor && !hello->during_drain)
        return error_new(-ESHUTDOWN,
                         "the daemon is stopping; connect again when it has closed this socket");
    if (hello->rings) {
        struct error *error = NULL;
        int fd = channel_share(&session->channel, session->handles.limit, &error);
        if (fd < 0)
            return error;
        call->fds[1] = call->own_fd = fd;
    }
    call->fds[0] = store_fd(session->account->store);
    call->fd_count = hello->rings ? 2 : 1;
    session->greeted = true;

    Phlwire__Welcome *welcome = call->reply.welcome = &call->welcome;
    phlwire__welcome__init(welcome);
    welcome->version = hello->version < PROTOCOL_VERSION ? hello->version : PROTOCOL_VERSION;
    welcome->store_size = store_span(session->account->store);
    welcome->lockstep = session->server->executor->let_run != NULL;
    welcome->max_frame = session->reader.limit;
    welcome->max_handles = session->handles.limit;
    welcome->max_jobs = limit_of(USER_JOBS);
    welcome->max_args = limit_of(JOB_ARGS);
    welcome->max_accesses = limit_of(JOB_ACCESSES);
    welcome->max_after = limit_of(JOB_AFTER);
    welcome->max_members = session->max_members = limit_of(REQUEST_MEMBERS);
    welcome->max_parts = limit_of(REQUEST_PARTS);
    if (hello->rings && welcome->version >= PROTOCOL_CREDIT)
        session->credit.shared = &session->channel.memory->credit;
    return NULL;
}

static struct error *serve_flush(struct call *call)
{
    struct session *session = call->session;
    call->answered_later =
        debug_barrier_flush(session->server->debug_barrier, session, call->request->serial);
    return NULL;
}

static struct error *serve_doorbell(struct call *call)
{
    struct server *server = call->session->server;
    if (call->request->serial)
        workers_report_completions();
    if (call->session->channel.memory) {
        ring_poller_add(server->ring_poller, call->session);
        server->executor->ingress_woke(server->executor);
    }
    return NULL;
}

static struct error *serve_await(struct call *call)
{
    workers_report_completions();
    session_await(call->session, call->request->await->finished);
    return NULL;
}

static struct error *serve_take_error(struct call *call)
{
    call->shown = owner_take_error(&call->session->owner);
    if (call->shown) {
        wire_error(&call->wire_error, call->shown);
        call->reply.unseen = &call->wire_error;
    }
    return NULL;
}

static struct error *serve_release(struct call *call)
{
    const Phlwire__Release *release = call->request->release;
    return admit_release(call->session, release->handle, release->used, release->error);
}

static struct error *serve_submit(struct call *call)
{
    const Phlwire__Submit *submit = call->request->submit;
    /* Even a refused job enrolls its accesses, under the user's lock. */
    if (submit->n_accesses + submit->n_after > ENTRIES_MAX) {
        channel_fail(&call->session->channel, -E2BIG,
                     "a job is far past the limits \"accesses\" and \"after\"");
        return NULL;
    }
    struct record_access *accesses = call_alloc(call, submit->n_accesses * sizeof *accesses);
    if (!accesses) {
        channel_fail(&call->session->channel, -ENOMEM, "the daemon is out of memory");
        return error_no_memory();
    }
    for (size_t i = 0; i < submit->n_accesses; i++)
        accesses[i] =
            (struct record_access){submit->accesses[i]->value, submit->accesses[i]->mode, 0};
    struct submission submission = {
        .spec = {.args = submit->args.data,
                 .args_size = submit->args.len,
                 .access_count = submit->n_accesses,
                 .after_count = submit->n_after,
                 .label = (const char *)submit->label.data,
                 .label_size = submit->label.len,
                 .executor = (const char *)submit->executor.data,
                 .executor_size = submit->executor.len,
                 .node_plus_one = submit->node_plus_one,
                 .timeout = submit->timeout,
                 .priority = submit->priority,
                 .flags = submit->flags},
        .kernel = submit->kernel,
        .outcome = submit->outcome,
        .accesses = accesses,
        .after = submit->after,
    };
    struct error *error = admit_submit(call->session, &submission);
    inheritance_check(&call->session->account->inheritance);
    return error;
}

static struct error *serve_acquire(struct call *call)
{
    const Phlwire__Acquire *acquire = call->request->acquire;
    return admit_acquire(call->session, acquire->value, acquire->mode, acquire->buffer,
                         acquire->outcome);
}

static struct error *serve_external_new(struct call *call)
{
    credit_grant(&call->session->credit);
    return create_external(call->session, call->request->external_new->handle);
}

static struct error *serve_combine(struct call *call)
{
    const Phlwire__Combine *combine = call->request->combine;
    struct error *error = call_within(combine->n_members, REQUEST_MEMBERS);
    if (error)
        return error;
    struct outcome **found = call_alloc(call, combine->n_members * sizeof(void *));
    if (!found)
        return error_no_memory();
    credit_grant(&call->session->credit);
    return create_composite(call->session, combine->outcome, combine->rule, combine->members,
                            combine->n_members, found);
}

/* Adds or removes a wait-for edge. The wire's name for that is Vigil. */
static struct error *serve_wait_edge(struct call *call)
{
    const Phlwire__Vigil *edge = call->request->vigil;
    struct wait_edges *edges = &call->session->wait_edges;
    const struct outcome *outcome = handles_outcome(call->handles, edge->handle);
    size_t at = 0;
    while (at < edges->count && edges->list[at].handle != edge->handle)
        at++;
    if (edge->over && at < edges->count)
        edges->list[at] = edges->list[--edges->count];
    else if (!edge->over && edges->count < WAIT_EDGES_MAX && (outcome || !edge->handle))
        edges->list[edges->count++] = (struct wait_edge){edge->handle, outcome ? outcome->id : 0};
    return NULL;
}

const struct route connection_routes[] = {
    ROUTE(HELLO, serve_hello, 0),
    ROUTE(FLUSH, serve_flush, 0),
    ROUTE(DOORBELL, serve_doorbell, 0),
    ROUTE(AWAIT, serve_await, 0),
    ROUTE(TAKE_ERROR, serve_take_error, ROUTE_ANY_THREAD),
    ROUTE(RELEASE, serve_release, ROUTE_LOCKED | ROUTE_ANY_THREAD | ROUTE_UNLOADS),
    ROUTE(SUBMIT, serve_submit, ROUTE_LOCKED | ROUTE_ANY_THREAD),
    ROUTE(ACQUIRE, serve_acquire, ROUTE_LOCKED | ROUTE_ANY_THREAD),
    ROUTE(VIGIL, serve_wait_edge, ROUTE_LOCKED),
    ROUTE(EXTERNAL_NEW, serve_external_new, ROUTE_LOCKED | ROUTE_ANY_THREAD),
    ROUTE(COMBINE, serve_combine, ROUTE_LOCKED | ROUTE_ANY_THREAD),
    {0},
};
