/*
 * How a job waits without a thread. Its `wait_count` is one atomic word:
 *
 *   bits 0 to 3     the flags below
 *   bits 4 to 35    the signals that it waits for, from tickets and outcomes
 *   bits 36 to 63   its children that have not ended
 *
 * The thread that controls the job counts what it subscribes to in `new_waits`, with no atomic
 * operation, and adds that to the word when it parks the job. So a job that never waits never
 * writes the word. A signal that comes before then takes a count below zero, which does no harm:
 * nobody looks at the counts of a job that is not parked.
 *
 * The compare-and-swap that ends a parked job's wait also clears JOB_PARKED, so exactly one thread
 * schedules the job. A job ends only once both counts are zero, so it is alive for every signal.
 */
#pragma once

#include "daemon/base/invariant.h"
#include "daemon/runtime/job/worker.h"

#define JOB_PARKED UINT64_C(1)
#define JOB_INTERRUPTED UINT64_C(2)     /* its outcome was settled from outside */
#define JOB_UNINTERRUPTIBLE UINT64_C(4) /* an interruption does not end this wait */
#define JOB_JOINING UINT64_C(8)         /* this wait includes its children */
#define ONE_SIGNAL (UINT64_C(1) << 4)
#define ONE_CHILD (UINT64_C(1) << 36)

/* Both give the job to its scheduler. The caller no longer controls it. */
static inline void job_schedule_as(struct job *job, enum readiness readiness)
{
    struct scheduler *scheduler = schedulers[job->task.placement.scheduler];
    scheduler->ready(scheduler, &job->task, readiness);
}

static inline void job_schedule(struct job *job)
{
    job_schedule_as(job, this_worker.is_busy ? READY_NOW : READY_NEXT);
}

/* Whether a job with that word may go on. */
static inline bool wait_is_over(uint64_t word)
{
    if ((word & (JOB_INTERRUPTED | JOB_UNINTERRUPTIBLE)) == JOB_INTERRUPTED)
        return true;
    return (word & JOB_JOINING ? word : word % ONE_CHILD) < ONE_SIGNAL;
}

/* Whether every signal has come and every child has ended. The caller controls the job. */
static inline bool job_waits_are_over(struct job *job)
{
    return atomic_load_explicit(&job->wait_count, memory_order_acquire) + job->new_waits <
           ONE_SIGNAL;
}

static inline bool job_is_parked(struct job *job)
{
    return atomic_load_explicit(&job->wait_count, memory_order_relaxed) & JOB_PARKED;
}

/* How many children the job is still joining. */
static inline uint64_t job_children_awaited(struct job *job)
{
    uint64_t word = atomic_load_explicit(&job->wait_count, memory_order_relaxed);
    return word & JOB_JOINING ? word / ONE_CHILD : 0;
}

/*
 * Has the job wait for its signals, and if it is `joining` for its children too. Returns true if
 * the caller has given up control, and false if the wait is over already.
 */
static inline bool job_park(struct job *job, bool joining)
{
    uint64_t added = job->new_waits;
    uint64_t flags =
        (joining ? JOB_JOINING : 0) | (job->ignores_interrupt ? JOB_UNINTERRUPTIBLE : 0);
    uint64_t word = atomic_load_explicit(&job->wait_count, memory_order_acquire);
    debug_assert(!(word & JOB_PARKED));
    if (added == 0 && word == 0)
        return false;
    job->new_waits = 0;
    for (;;) {
        uint64_t next = ((word + added) & ~(JOB_JOINING | JOB_UNINTERRUPTIBLE)) | flags;
        bool parks = !wait_is_over(next);
        if (atomic_compare_exchange_weak_explicit(&job->wait_count, &word, next | parks,
                                                  memory_order_acq_rel, memory_order_acquire))
            return parks;
    }
}

/*
 * From any thread. Takes `amount` off the counts, sets `flag`, and schedules the job if that ends
 * its wait. The job may be gone afterwards.
 */
static inline void job_signal(struct job *job, uint64_t amount, uint64_t flag)
{
    uint64_t word = atomic_load_explicit(&job->wait_count, memory_order_relaxed);
    for (;;) {
        uint64_t next = (word - amount) | flag;
        bool wakes = (next & JOB_PARKED) && wait_is_over(next);
        if (atomic_compare_exchange_weak_explicit(&job->wait_count, &word, next - wakes,
                                                  memory_order_acq_rel, memory_order_relaxed)) {
            if (wakes)
                job_schedule(job);
            return;
        }
    }
}

/* Takes control of a parked job without ending its wait. Returns false if it is not parked. */
static inline bool job_try_take(struct job *job)
{
    return atomic_fetch_and_explicit(&job->wait_count, ~JOB_PARKED, memory_order_acq_rel) &
           JOB_PARKED;
}

/* Undoes job_try_take(). If the wait has ended meanwhile, it schedules the job. */
static inline void job_put_back(struct job *job)
{
    job_signal(job, 0, JOB_PARKED);
}
