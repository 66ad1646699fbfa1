/*
 * What a thread that runs jobs keeps to itself, so that running and ending a job touch nothing
 * shared: the step that it is in, the last jobs that it has ended, and a *completion batch*, which
 * counts ended jobs that their owner has not been told of yet.
 *
 * Other threads reach a worker through workers_visit(). They may look at its step, report its batch
 * and read its trace ring.
 */
#pragma once

#include "daemon/runtime/job/job.h"
#include "daemon/runtime/job/trace_ring.h"

#include <sys/queue.h>

/* `owner` and `module` change only while there is nothing to report. */
struct completion_batch {
    struct owner *owner; /* NULL while jobs are reported one by one */
    struct module *module;
    _Atomic uint64_t ended;
    struct lock lock;
    uint64_t reported; /* under the lock */
};

/* What the watchdog remembers about a worker. It is used only inside workers_visit(). */
struct step_watch {
    uint64_t step;  /* the count of steps at the last look */
    uint64_t since; /* when it was first seen at that count */
    phl_id overdue; /* the job, once that step has been too long, or 0 */
};

/* The step that a thread is in. A host keeps it where the daemon can see it. */
struct step_status {
    _Atomic uint64_t count;
    _Atomic phl_id job; /* or 0 */
    _Atomic(const char *) kernel;
    _Atomic uint32_t uid;
    _Atomic uint32_t kernel_number; /* in its plugin, from 1 */
};

struct worker_state {
    struct completion_batch batch;
    struct step_status *step; /* `own_step`, unless it was set before worker_enter() */
    uint64_t context;         /* the id of the struct context that the thread is in, or 0 */
    struct job *job;          /* the job of its latest step, which may be over */
    unsigned index;
    bool may_block;
    bool is_busy; /* in a kernel, or otherwise not about to take its next task */
    struct step_status own_step;
    atomic_bool asleep;
    struct step_watch watch;
    struct trace_ring trace;
    LIST_ENTRY(worker_state) link;
};

extern _Thread_local struct worker_state this_worker;

static inline void worker_enters_kernel(struct job *job)
{
    struct step_status *step = this_worker.step;
    uint64_t count = atomic_load_explicit(&step->count, memory_order_relaxed);
    const struct context *context = job->kernel->context;
    if (context && unlikely(context->id != this_worker.context))
        context->enter(context);
    this_worker.is_busy = true;
    this_worker.job = job;
    atomic_store_explicit(&step->count, count + 1, memory_order_relaxed);
    atomic_store_explicit(&step->kernel, job->outcome.kernel, memory_order_release);
    atomic_store_explicit(&step->uid, job->outcome.uid, memory_order_release);
    atomic_store_explicit(&step->kernel_number, (uint32_t)job->abi.self.bits, memory_order_release);
    atomic_store_explicit(&step->job, job->outcome.id, memory_order_release);
}

static inline void worker_leaves_kernel(void)
{
    this_worker.is_busy = false;
    atomic_store_explicit(&this_worker.step->job, 0, memory_order_relaxed);
}

/* The job whose step or cleanup hook this thread is in, or NULL. Any thread may ask. */
static inline struct job *worker_job_in_kernel(void)
{
    const struct step_status *step = this_worker.step;
    return step && atomic_load_explicit(&step->job, memory_order_relaxed) ? this_worker.job : NULL;
}

/* A copy of a step_status whose fields agree. */
struct step_snapshot {
    phl_id job; /* 0 if the thread is in no step, or went on to the next meanwhile */
    const char *kernel;
    uint32_t uid, kernel_number;
    uint64_t count; /* of all its steps so far */
};

struct step_snapshot step_snapshot(const struct step_status *status);

/* Counts a client's job as finished, and takes over the reference that it has to itself. */
void worker_job_ended(struct job *job);

/* Reports the batches of all workers, including those that are now in a long step. */
void workers_report_completions(void);

/* Calls `visit` for each worker, none of which can leave meanwhile. */
void workers_visit(void (*visit)(struct worker_state *worker, void *context), void *context);

/*
 * If all workers are asleep, this returns true, and the first to wake runs `hook`, once. A NULL
 * `hook` removes it.
 */
bool workers_set_wake_hook(struct work *hook);

enum {
    WORKER_UNLISTED = UINT16_MAX /* the index of a thread that ends jobs and runs no step */
};

/* A thread that runs or ends jobs does so between these two. */
void worker_enter(unsigned index);
void worker_leave(void);

/* Reports this thread's batch. A worker calls this before it waits for work. */
void worker_report_completions(void);

/* A worker calls these around a sleep that has no time limit. */
void worker_sleeps(void);
void worker_wakes(void);

/* Runs the wake hook, for a thread that always counts as asleep but has just done some work. */
void worker_run_wake_hook(void);

unsigned worker_index(void);

/* Reports the batch before another owner's job runs, since that may take long. */
static inline void worker_job_begins(const struct job *job)
{
    if (this_worker.batch.owner && this_worker.batch.owner != job->task.owner)
        worker_report_completions();
}
