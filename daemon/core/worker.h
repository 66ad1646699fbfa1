/*
 * What a thread that runs jobs keeps to itself, so that running and ending a job touch nothing
 * shared: the step that it is in, the history of the jobs that it ended, and a tally that it
 * reports to their owner in batches. Other threads may look at the step and collect the tally.
 */
#pragma once

#include "daemon/core/job.h"
#include "daemon/core/trace.h"

#include <sys/queue.h>

/* `owner` and `module` change only while there is nothing to report. */
struct tally {
    struct owner *owner; /* NULL while jobs are reported one by one */
    struct module *module;
    _Atomic uint64_t ended;
    struct lock lock;
    uint64_t reported; /* under the lock */
};

/* The watchdog's notes, which only visitors use. */
struct step_watch {
    uint64_t step;  /* the count of steps at the last look */
    uint64_t since; /* when it was first seen at that count */
    phl_id overdue; /* the job, once that step has been too long, or 0 */
};

/* Steps of remote kernels that a worker has gathered, to hand them over together. */
struct batch {
    /*
     * Runs them, which ends the batch. `next` is NULL, or a job that the worker holds meanwhile.
     * Returns false if that took so long that the job went back to the scheduler.
     */
    bool (*run)(struct batch *batch, struct job *next);
};

struct worker_state {
    struct tally tally;
    struct batch *batch; /* or NULL */
    unsigned index;
    bool may_block;
    _Atomic phl_id job; /* in whose kernel it is, or 0 */
    _Atomic(const char *) kernel;
    _Atomic uint32_t uid;
    _Atomic uint64_t steps;
    atomic_bool asleep;
    struct step_watch watch;
    struct trace_ring trace;
    LIST_ENTRY(worker_state) link;
};

extern _Thread_local struct worker_state this_worker;

/* Another owner's job may run for long, and this owner should not wait for it. */
static inline void worker_job_begins(const struct job *job)
{
    if (this_worker.tally.owner && this_worker.tally.owner != job->owner)
        worker_pause();
}

static inline void worker_enters_kernel(struct job *job)
{
    uint64_t steps = atomic_load_explicit(&this_worker.steps, memory_order_relaxed);
    atomic_store_explicit(&this_worker.steps, steps + 1, memory_order_relaxed);
    atomic_store_explicit(&this_worker.kernel, job->outcome.kernel, memory_order_release);
    atomic_store_explicit(&this_worker.uid, job->outcome.uid, memory_order_release);
    atomic_store_explicit(&this_worker.job, job->outcome.id, memory_order_release);
}

static inline void worker_leaves_kernel(void)
{
    atomic_store_explicit(&this_worker.job, 0, memory_order_relaxed);
}

static inline bool worker_is_in_kernel(void)
{
    return atomic_load_explicit(&this_worker.job, memory_order_relaxed);
}

/* The step that a worker is in. */
struct step_glance {
    phl_id job; /* 0 if it is in none, or went on to the next while this looked */
    const char *kernel;
    uint32_t uid;
    uint64_t count; /* of all its steps so far */
};

struct step_glance worker_glance(struct worker_state *worker);

/* Returns false if there was nothing to run. A worker calls this when it has no ready job. */
static inline bool worker_run_batch(void)
{
    return this_worker.batch && this_worker.batch->run(this_worker.batch, NULL);
}

/* Takes over the reference that a client's job has to itself. */
void worker_job_ended(struct job *job);

/* Reports the jobs that workers have ended, also where a long step has come since. */
void workers_collect_tallies(void);

/* Calls `visit` for each worker, none of which can leave meanwhile. */
void workers_visit(void (*visit)(struct worker_state *worker, void *context), void *context);

/*
 * If all workers are asleep, returns true, and the first to wake runs `alarm`, once.
 * NULL takes the alarm back.
 */
bool workers_set_alarm(struct work *alarm);
