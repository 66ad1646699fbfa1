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
 *
 * A child changes the word anyway when it exits, so a wait for one child needs no signal. The job
 * notes the child's id in its scope, and puts a *token* in the place of the signals, which that
 * child takes out. Each wait has another token, so a child that has read the id of one wait cannot
 * succeed with its compare-and-swap during the next.
 */
#pragma once

#include "daemon/base/invariant.h"
#include "daemon/runtime/job/scope.h"
#include "daemon/runtime/job/worker.h"

#define JOB_PARKED UINT64_C(1)
#define JOB_INTERRUPTED UINT64_C(2)     /* its outcome was settled from outside */
#define JOB_UNINTERRUPTIBLE UINT64_C(4) /* an interruption does not end this wait */
#define JOB_JOINING UINT64_C(8)         /* this wait includes its children */
#define ONE_SIGNAL (UINT64_C(1) << 4)
#define TOKEN_BIT (UINT64_C(1) << 35)
#define ONE_CHILD (UINT64_C(1) << 36)
#define SIGNAL_BITS (ONE_CHILD - ONE_SIGNAL)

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

/* The word with which a job begins a wait, but for JOB_PARKED. */
static inline uint64_t word_for_wait(const struct job *job, uint64_t word, bool joining)
{
    return (word & ~(JOB_JOINING | JOB_UNINTERRUPTIBLE)) | (joining ? JOB_JOINING : 0) |
           (job->ignores_interrupt ? JOB_UNINTERRUPTIBLE : 0);
}

/*
 * Has the job wait for its signals, and if it is `joining` for its children too. Returns true if
 * the caller has given up control, and false if the wait is over already.
 */
static inline bool job_park(struct job *job, bool joining)
{
    uint64_t added = job->new_waits;
    uint64_t word = atomic_load_explicit(&job->wait_count, memory_order_acquire);
    debug_assert(!(word & JOB_PARKED));
    if (added == 0 && word == 0)
        return false;
    job->new_waits = 0;
    for (;;) {
        uint64_t next = word_for_wait(job, word + added, joining);
        bool parks = !wait_is_over(next);
        if (atomic_compare_exchange_weak_explicit(&job->wait_count, &word, next | parks,
                                                  memory_order_acq_rel, memory_order_acquire))
            return parks;
    }
}

/* A count of signals that is below zero has TOKEN_BIT too, but also the bits below that. */
static inline bool has_token(uint64_t word)
{
    return (word & (SIGNAL_BITS - UINT16_MAX * ONE_SIGNAL)) == TOKEN_BIT;
}

/* Like job_park(), until that child has exited. The job waits for no signal. */
static inline bool job_park_for_child(struct job *job, const struct outcome *child)
{
    struct scope *scope = job_scope(job);
    uint64_t added = job->new_waits, token = TOKEN_BIT + ++scope->child_waits * ONE_SIGNAL;
    uint64_t word = atomic_load_explicit(&job->wait_count, memory_order_acquire);
    atomic_store_explicit(&scope->awaited.id, child->id, memory_order_relaxed);
    job->new_waits = 0;
    while (!atomic_load_explicit(&child->has_exited, memory_order_acquire)) {
        uint64_t next = word_for_wait(job, word + added + token, false);
        if (wait_is_over(next))
            break;
        if (atomic_compare_exchange_weak_explicit(&job->wait_count, &word, next | JOB_PARKED,
                                                  memory_order_acq_rel, memory_order_acquire))
            return true;
    }
    job->new_waits = added;
    return false;
}

/* Ends such a wait of a job that was interrupted, unless the child has done so. */
static inline void job_withdraw_token(struct job *job)
{
    if (has_token(atomic_load(&job->wait_count)))
        atomic_fetch_and(&job->wait_count, ~SIGNAL_BITS);
}

/* Tries to change the word, and schedules the job if that ends its wait. */
static inline bool job_swap_word(struct job *job, uint64_t *word, uint64_t next)
{
    bool wakes = (next & JOB_PARKED) && wait_is_over(next);
    if (!atomic_compare_exchange_weak_explicit(&job->wait_count, word, next - wakes,
                                               memory_order_acq_rel, memory_order_acquire))
        return false;
    if (wakes)
        job_schedule(job);
    return true;
}

/*
 * From any thread. Takes `amount` off the counts, sets `flag`, and schedules the job if that ends
 * its wait. The job may be gone afterwards.
 */
static inline void job_signal(struct job *job, uint64_t amount, uint64_t flag)
{
    uint64_t word = atomic_load_explicit(&job->wait_count, memory_order_relaxed);
    while (!job_swap_word(job, &word, (word - amount) | flag))
        continue;
}

/* Likewise for the child with that id, which has set `has_exited` and so may be gone already. */
static inline void job_signal_exit(struct job *job, phl_id child)
{
    for (uint64_t word = atomic_load_explicit(&job->wait_count, memory_order_acquire);;) {
        bool is_awaited = has_token(word) && atomic_load_explicit(&job_scope(job)->awaited.id,
                                                                  memory_order_relaxed) == child;
        if (job_swap_word(job, &word, (is_awaited ? word & ~SIGNAL_BITS : word) - ONE_CHILD))
            return;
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
