/* Requests about executors and their workers. */
#include "daemon/runtime/job/worker.h"
#include "daemon/runtime/sched/blocking.h"
#include "daemon/runtime/thread/thread.h"
#include "daemon/server/call.h"
#include "daemon/server/server.h"
#include "daemon/server/settings.h"
#include "daemon/workers/executors.h"

#include <phalanstery/inspect.h>

static struct worker_threads *worker_threads_of(const struct call *call)
{
    return &call->session->server->worker_threads;
}

struct error *call_executor_create(struct call *call)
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
        error = worker_threads_create_executor(worker_threads_of(call), name, &plan);
    if (!error)
        remote_review_cpu_slots(&call->session->server->remote);
    return error;
}

struct error *call_executor_destroy(struct call *call)
{
    char name[PHL_NAME_MAX + 1];
    struct error *error = call_needs_privilege(call, "create or destroy an executor");
    if (!error)
        error = call_name(call->request->executor_destroy->name, "executor's name", name);
    return error ? error : worker_threads_destroy_executor(worker_threads_of(call), name);
}

static void describe_post(struct call *call, Phlwire__ExecutorInfo *info, const struct post *post)
{
    const struct worker_threads *worker_threads = worker_threads_of(call);
    info->name = call_copy(call, wire_text(post->name));
    info->scheduler = call_copy(call, wire_text(post->executor->description));
    info->jobs_unfinished = post->jobs;
    info->leaving = post->leaving;
    info->workers = call_alloc(call, post->workers * sizeof *info->workers);
    for (unsigned i = 0; info->workers && i < worker_threads->cpu_slot_count; i++)
        if (executor_slot_of(worker_threads, &worker_threads->cpu_slots[i]) == post)
            info->workers[info->n_workers++] = i;
}

struct error *call_executors(struct call *call)
{
    struct worker_threads *worker_threads = worker_threads_of(call);
    Phlwire__Reply *reply = &call->reply;
    reply->executors = call_messages(call, SCHEDULERS, &phlwire__executor_info__descriptor);
    pthread_mutex_lock(&worker_threads->mutex);
    for (size_t i = 0; reply->executors && i < SCHEDULERS; i++)
        if (worker_threads->posts[i].executor)
            describe_post(call, reply->executors[reply->n_executors++], &worker_threads->posts[i]);
    pthread_mutex_unlock(&worker_threads->mutex);
    return NULL;
}

static void show_step(struct call *call, unsigned worker, struct step_snapshot step)
{
    Phlwire__WorkerInfo *info = call->reply.workers[worker];
    info->busy |= step.job != 0;
    if (step.job && !info->job && call_may_see(call, step.uid)) {
        info->job = step.job;
        info->kernel = wire_text(step.kernel);
    }
}

static void describe_worker(struct worker_state *worker, void *context)
{
    struct call *call = context;
    if (worker->index >= call->reply.n_workers)
        return;
    struct step_snapshot step = step_snapshot(worker->step);
    call->reply.workers[worker->index]->steps = step.count;
    show_step(call, worker->index, step);
}

static void describe_host_step(const struct host_step *step, void *context)
{
    struct call *call = context;
    if (step->worker >= call->reply.n_workers)
        return;
    call->reply.workers[step->worker]->steps += step->uncounted;
    show_step(call, step->worker, step->snapshot);
}

struct error *call_workers(struct call *call)
{
    struct worker_threads *worker_threads = worker_threads_of(call);
    unsigned most =
        worker_threads->cpu_slot_count + blocking_thread_count(schedulers[SCHEDULER_BLOCKING]);
    call->reply.workers = call_messages(call, most, &phlwire__worker_info__descriptor);
    if (!call->reply.workers)
        return error_no_memory();
    call->reply.n_workers = most;
    pthread_mutex_lock(&worker_threads->mutex);
    for (unsigned i = 0; i < most; i++) {
        Phlwire__WorkerInfo *info = call->reply.workers[i];
        const struct cpu_slot *cpu_slot =
            i < worker_threads->cpu_slot_count ? &worker_threads->cpu_slots[i] : NULL;
        info->index = i;
        info->executor =
            cpu_slot ? call_copy(call, wire_text(executor_slot_of(worker_threads, cpu_slot)->name))
                     : wire_text("blocking");
        info->cpu = cpu_slot ? cpu_slot->cpu : CPU_ANY;
        info->node = cpu_slot ? (int32_t)worker_threads->topology.node_numbers[cpu_slot->node] : -1;
    }
    pthread_mutex_unlock(&worker_threads->mutex);
    workers_visit(describe_worker, call);
    remote_visit_steps(&call->session->server->remote, describe_host_step, call);
    return NULL;
}
