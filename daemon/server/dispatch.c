#include "daemon/server/dispatch.h"

#include "daemon/server/admit/admit.h"
#include "daemon/server/inspect/routes.h"

#include <errno.h>

static const struct route *const tables[] = {
    admin_routes, buffer_routes,  connection_routes, io_routes,  outcome_routes, plugin_routes,
    value_routes, catalog_routes, executor_routes,   job_routes, status_routes,  tracing_routes,
};

/* By `body_case`, which is the number of the request's field. */
static const struct route *routes[128];

void dispatch_init(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        for (const struct route *route = tables[i]; route->handler; route++) {
            assert(route->body < G_N_ELEMENTS(routes) && !routes[route->body]);
            routes[route->body] = route;
        }
    }
}

static struct error *serve_unknown(struct call *call)
{
    (void)call;
    return error_new(-ENOSYS, "this daemon does not know that request");
}

static const struct route *route_of(const Phlwire__Request *request)
{
    static const struct route unknown = {.handler = serve_unknown};
    size_t body = request->body_case;
    return body < G_N_ELEMENTS(routes) && routes[body] ? routes[body] : &unknown;
}

static struct error *run_handler(struct call *call, const struct route *route)
{
    struct session *session = call->session;
    if (!(route->flags & ROUTE_LOCKED)) {
        struct error *error = route->handler(call);
        defer_run();
        return error;
    }
    session_lock(session);
    handles_begin_request(call->handles);
    uint64_t submitted = atomic_load_explicit(&session->owner.submitted, memory_order_relaxed);
    struct error *error = route->handler(call);
    if (call->request->body_case != PHLWIRE__REQUEST__BODY_SUBMIT)
        call->reply.new_jobs = (uint32_t)(atomic_load(&session->owner.submitted) - submitted);
    if (call->reply.new_jobs > 0)
        admit_end_if_far_over_limit(session);
    session_unlock(session);
    return error;
}

bool dispatch_needs_thread(struct session *session, const Phlwire__Request *request)
{
    unsigned flags = route_of(request)->flags;
    if (flags & ROUTE_ANY_USER)
        return accounts_any_is_large(session->server);
    return (flags & (ROUTE_LOCKED | ROUTE_TAKES_LOCK | ROUTE_ANY_THREAD)) &&
           account_is_large(session->account);
}

struct call *dispatch_begin(struct session *session, const Phlwire__Request *request)
{
    if (!session->greeted && request->body_case != PHLWIRE__REQUEST__BODY_HELLO) {
        channel_fail(&session->channel, -EPROTO, "the first request must be a Hello");
        return NULL;
    }
    struct call *call = call_new(session, request);
    if (!call) {
        channel_fail(&session->channel, -ENOMEM, "the daemon is out of memory");
        return NULL;
    }
    const struct route *route = route_of(request);
    if (route->prepare) {
        call->error = route->prepare(call);
        defer_run();
    }
    return call;
}

bool dispatch_finish_early(struct call *call)
{
    const struct route *route = route_of(call->request);
    if (!(route->flags & ROUTE_ANY_THREAD))
        return false;
    error_replace(&call->error, run_handler(call, route));
    call_finish(call);
    return true;
}

void dispatch_end(struct call *call)
{
    struct session *session = call->session;
    const struct route *route = route_of(call->request);
    uint64_t unloads = session->server->unloads;
    if (!call->error)
        call->error = run_handler(call, route);
    call->request = NULL;
    session->has_unloaded |= (route->flags & ROUTE_UNLOADS) && session->server->unloads != unloads;

    /* Binding a name may have left its watches to the user's thread, and they come first. */
    if ((route->flags & ROUTE_TAKES_LOCK) && workqueue_has_work(&session->account->thread) &&
        call->pending == 0)
        call->on_thread = call_keep_error;
    if (call->on_thread) {
        call_finish_on_thread(call);
        return;
    }

    if (session->has_unloaded && !session->deferred && call->pending == 0)
        call_await_unloads(call);
    session->has_unloaded = false;
    if (call->pending > 0)
        session_pause(session, &call->deferred);
    else
        call_finish(call);
}
