/* Requests that describe executors and their workers. */
#include "daemon/workers/executors.h"
#include "daemon/runtime/job/worker.h"
#include "daemon/runtime/sched/blocking.h"
#include "daemon/runtime/thread/thread.h"
#include "daemon/server/inspect/routes.h"

#include <phalanstery/inspect.h>

static struct worker_threads *worker_threads_of(const struct call *call)
{
    return &call->session->server->worker_threads;
}

static void describe_executor(struct call *call, Phlwire__ExecutorInfo *info,
                              const struct executor_slot *post)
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

static struct error *serve_executors(struct call *call)
{
    struct worker_threads *worker_threads = worker_threads_of(call);
    Phlwire__Reply *reply = &call->reply;
    reply->executors = call_messages(call, SCHEDULERS, &phlwire__executor_info__descriptor);
    pthread_mutex_lock(&worker_threads->mutex);
    for (size_t i = 0; reply->executors && i < SCHEDULERS; i++)
        if (worker_threads->executor_slots[i].executor)
            describe_executor(call, reply->executors[reply->n_executors++],
                              &worker_threads->executor_slots[i]);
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

static struct error *serve_workers(struct call *call)
{
    struct worker_threads *worker_threads = worker_threads_of(call);
    unsigned most =
        worker_threads->cpu_slot_count + blocking_thread_count(worker_threads->blocking);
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

const struct route executor_routes[] = {
    ROUTE(WORKERS, serve_workers, 0),
    ROUTE(EXECUTORS, serve_executors, 0),
    {0},
};
