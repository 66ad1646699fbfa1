#include "daemon/runtime/job/worker.h"

#include "daemon/base/limits.h"
#include "daemon/runtime/job/scope.h"
#include "daemon/runtime/slab/slab.h"

/*
 * A batch can sit behind a long step. That is harmless only while its owner has so many jobs left
 * that it is not waiting for the last few, so with a shorter backlog each job is reported at once.
 */
enum {
    BATCH_JOBS = 32,
    BATCH_BACKLOG = 512,
};

_Thread_local struct worker_state this_worker;

/* The last jobs that this thread has ended, each with a reference, for listings to show. */
static _Thread_local struct {
    unsigned oldest;
    struct outcome *jobs[LIMIT_HISTORY];
} history;

static LIST_HEAD(, worker_state) workers;
static pthread_mutex_t workers_mutex = PTHREAD_MUTEX_INITIALIZER;

static _Atomic(struct work *) wake_hook;

void worker_enter(unsigned index)
{
    this_worker.index = index;
    this_worker.step = this_worker.step ? this_worker.step : &this_worker.own_step;
    slab_thread_init();
    pthread_mutex_lock(&workers_mutex);
    LIST_INSERT_HEAD(&workers, &this_worker, link);
    if (trace_is_running())
        trace_ring_open(&this_worker.trace);
    pthread_mutex_unlock(&workers_mutex);
}

void worker_leave(void)
{
    worker_report_completions();
    pthread_mutex_lock(&workers_mutex);
    LIST_REMOVE(&this_worker, link);
    pthread_mutex_unlock(&workers_mutex);
    for (size_t i = 0; i < LIMIT_HISTORY; i++) {
        outcome_unref(history.jobs[i]);
        history.jobs[i] = NULL;
    }
    this_worker.step = NULL;
    scope_free_spare();
    slab_thread_deinit();
}

unsigned worker_index(void)
{
    return this_worker.index;
}

void workers_visit(void (*visit)(struct worker_state *worker, void *context), void *context)
{
    struct worker_state *worker;
    pthread_mutex_lock(&workers_mutex);
    LIST_FOREACH (worker, &workers, link)
        visit(worker, context);
    pthread_mutex_unlock(&workers_mutex);
}

struct step_snapshot step_snapshot(const struct step_status *status)
{
    /* A step is counted before it is described, so an equal count means that the rest agrees. */
    struct step_snapshot step = {.count = atomic_load(&status->count)};
    step.job = atomic_load(&status->job);
    step.kernel = atomic_load(&status->kernel);
    step.uid = atomic_load(&status->uid);
    step.kernel_number = atomic_load(&status->kernel_number);
    if (atomic_load(&status->count) != step.count || atomic_load(&status->job) != step.job)
        step.job = 0;
    return step;
}

void worker_sleeps(void)
{
    atomic_store(&this_worker.asleep, true);
}

void worker_run_wake_hook(void)
{
    struct work *hook = atomic_load(&wake_hook) ? atomic_exchange(&wake_hook, NULL) : NULL;
    if (hook)
        hook->run(hook);
}

void worker_wakes(void)
{
    /* Sequentially consistent: this sees the hook, or whoever sets it sees this worker awake. */
    atomic_store(&this_worker.asleep, false);
    worker_run_wake_hook();
}

static void check_asleep(struct worker_state *worker, void *all)
{
    *(bool *)all &= atomic_load(&worker->asleep);
}

bool workers_set_wake_hook(struct work *hook)
{
    bool all_asleep = true;
    atomic_store(&wake_hook, hook);
    workers_visit(check_asleep, &all_asleep);
    if (!all_asleep)
        atomic_store(&wake_hook, NULL);
    return all_asleep;
}

/* Tells the owner of `count` finished jobs. Returns whether it has a long backlog. */
OWN_PATH static bool report(struct owner *owner, struct module *module, uint64_t count)
{
    /* First, so that a client which hears that its jobs have finished finds their plugins freed. */
    module_unref(module, count);
    defer_run();
    return owner_count_finished(owner, count) > BATCH_BACKLOG;
}

OWN_PATH static bool report_batch(struct completion_batch *batch)
{
    lock_take(&batch->lock);
    uint64_t count = atomic_load_explicit(&batch->ended, memory_order_acquire) - batch->reported;
    struct owner *owner = count ? batch->owner : NULL;
    struct module *module = count ? batch->module : NULL;
    batch->reported += count;
    lock_drop(&batch->lock);
    return owner && report(owner, module, count);
}

static void report_batch_of(struct worker_state *worker, void *context)
{
    (void)context;
    report_batch(&worker->batch);
}

void workers_report_completions(void)
{
    workers_visit(report_batch_of, NULL);
}

OWN_PATH void worker_report_completions(void)
{
    struct completion_batch *batch = &this_worker.batch;
    if (batch->owner) {
        report_batch(batch);
        batch->owner = NULL;
    }
}

static void count(struct owner *owner, struct module *module)
{
    struct completion_batch *batch = &this_worker.batch;
    if (batch->owner != owner || batch->module != module) {
        worker_report_completions();
        batch->module = module;
        batch->owner = report(owner, module, 1) ? owner : NULL;
        return;
    }
    uint64_t ended = atomic_load_explicit(&batch->ended, memory_order_relaxed) + 1;
    atomic_store_explicit(&batch->ended, ended, memory_order_release);
    if (ended % BATCH_JOBS == 0 && !report_batch(batch))
        batch->owner = NULL;
}

void worker_job_ended(struct job *job)
{
    struct outcome *outcome = &job->outcome;
    struct owner *owner = job->task.owner;
    struct module *module = job->kernel->module;
    if (outcome->error) {
        user_count_error(owner->user, outcome->error);
        owner_keep_error(owner, outcome);
    }
    if (job->flags & PHL_DETACHED) {
        outcome_unref(outcome);
    } else {
        struct outcome **slot = &history.jobs[history.oldest++ % LIMIT_HISTORY];
        if (likely(*slot))
            job_unref(job_of(*slot));
        *slot = outcome;
        __builtin_prefetch(history.jobs[(history.oldest + 1) % LIMIT_HISTORY], 1);
    }
    count(owner, module);
}
