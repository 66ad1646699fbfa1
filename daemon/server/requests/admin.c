/* Requests that only root and the daemon's own user may make: executors, pausing and resuming. */
#include "daemon/inspect/pause.h"
#include "daemon/server/requests/route.h"
#include "daemon/server/support/settings.h"
#include "daemon/workers/executors.h"

static struct error *serve_executor_create(struct call *call)
{
    const Phlwire__ExecutorCreate *create = call->request->executor_create;
    struct executor_plan plan = {.workers = create->workers,
                                 .node_plus_one = create->node_plus_one};
    char name[PHL_NAME_MAX + 1];
    char scheduler[PHL_NAME_MAX + 1];
    struct error *error = call_needs_privilege(call, "create or destroy an executor");
    if (!error)
        error = call_name(create->name, "executor's name", name);
    if (!error)
        error = call_text(create->scheduler, "scheduler's name", scheduler);
    if (!error && *scheduler && !parse_scheduler(scheduler, &plan.debug, &plan.seed))
        error = error_new(-EINVAL, "a scheduler is " SCHEDULER_EXPECTED ", not \"%s\"", scheduler);
    if (!error)
        error = worker_threads_create_executor(&call->session->server->worker_threads, name, &plan);
    if (!error)
        remote_review_cpu_slots(&call->session->server->remote);
    return error;
}

static struct error *serve_executor_destroy(struct call *call)
{
    char name[PHL_NAME_MAX + 1];
    struct error *error = call_needs_privilege(call, "create or destroy an executor");
    if (!error)
        error = call_name(call->request->executor_destroy->name, "executor's name", name);
    return error ? error
                 : worker_threads_destroy_executor(&call->session->server->worker_threads, name);
}

static struct error *serve_pause(struct call *call)
{
    struct error *error = call_needs_privilege(call, "pause it");
    if (!error)
        call->reply.number = pause_begin();
    remote_tell_pause(&call->session->server->remote);
    return error;
}

static struct error *prepare_resume(struct call *call)
{
    struct error *error = call_needs_privilege(call, "resume it");
    if (!error)
        call->reply.number = pause_end();
    return error;
}

static struct error *serve_resume(struct call *call)
{
    remote_tell_pause(&call->session->server->remote);
    defer_run();
    executor_let_run(call->session->server->executor);
    return NULL;
}

const struct route admin_routes[] = {
    ROUTE(EXECUTOR_CREATE, serve_executor_create, 0),
    ROUTE(EXECUTOR_DESTROY, serve_executor_destroy, 0),
    ROUTE(PAUSE, serve_pause, 0),
    ROUTE(RESUME, serve_resume, ROUTE_ANY_USER, prepare_resume),
    {0},
};
