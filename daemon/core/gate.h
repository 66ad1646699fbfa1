/*
 * How a job waits without a thread.
 *
 * The gate is one word: a few flags, the number of signals that the job waits for (tickets and
 * outcomes), and the number of its children that have not ended. The owner arranges signals, counts
 * them in `owed` without an atomic operation, and adds them to the word when it parks. Signals that
 * come early take the counts below zero, which nobody looks at until the job is parked.
 *
 * The compare-and-swap that makes a parked job runnable also clears GATE_PARKED, and its thread
 * hands the job to the scheduler. A job ends only once both counts are zero, so it is alive for
 * every signal that was arranged.
 */
#pragma once

#include "daemon/core/worker.h"

#define GATE_PARKED UINT64_C(1)
#define GATE_INTERRUPTED UINT64_C(2) /* the outcome was settled from outside */
#define GATE_DEAF UINT64_C(4)        /* that does not end this wait */
#define GATE_JOINING UINT64_C(8)     /* this wait includes the children */
#define GATE_SIGNAL (UINT64_C(1) << 4)
#define GATE_CHILD (UINT64_C(1) << 36)

static inline void job_schedule_as(struct job *job, enum readiness readiness)
{
    struct scheduler *scheduler = schedulers[job->task.place.scheduler];
    scheduler->ready(scheduler, &job->task, readiness);
}

static inline void job_schedule(struct job *job)
{
    job_schedule_as(job, this_worker.is_busy ? READY_NOW : READY_NEXT);
}

static inline bool gate_is_open(uint64_t gate)
{
    if ((gate & (GATE_INTERRUPTED | GATE_DEAF)) == GATE_INTERRUPTED)
        return true;
    return (gate & GATE_JOINING ? gate : gate % GATE_CHILD) < GATE_SIGNAL;
}

/* Whether every signal has come and every child has ended. */
static inline bool gate_is_clear(struct job *job)
{
    return atomic_load_explicit(&job->gate, memory_order_acquire) + job->owed < GATE_SIGNAL;
}

/* Gives the job up and returns true, unless the wait is over already. */
static inline bool gate_park(struct job *job, bool joining)
{
    uint64_t owed = job->owed;
    uint64_t flags = (joining ? GATE_JOINING : 0) | (job->noticed ? GATE_DEAF : 0);
    uint64_t gate = atomic_load_explicit(&job->gate, memory_order_acquire);
    if (owed == 0 && gate == 0)
        return false;
    job->owed = 0;
    for (;;) {
        uint64_t next = ((gate + owed) & ~(GATE_JOINING | GATE_DEAF)) | flags;
        bool parks = !gate_is_open(next);
        if (atomic_compare_exchange_weak_explicit(&job->gate, &gate, next | parks,
                                                  memory_order_acq_rel, memory_order_acquire))
            return parks;
    }
}

/* Takes `signal` off the counts and sets `flag`. The job may be gone afterwards. */
static inline void gate_signal(struct job *job, uint64_t signal, uint64_t flag)
{
    uint64_t gate = atomic_load_explicit(&job->gate, memory_order_relaxed);
    for (;;) {
        uint64_t next = (gate - signal) | flag;
        bool wakes = (next & GATE_PARKED) && gate_is_open(next);
        if (atomic_compare_exchange_weak_explicit(&job->gate, &gate, next - wakes,
                                                  memory_order_acq_rel, memory_order_relaxed)) {
            if (wakes)
                job_schedule(job);
            return;
        }
    }
}

/* Takes a parked job without waking it, to look at it. False if it is not parked. */
static inline bool gate_seize(struct job *job)
{
    return atomic_fetch_and_explicit(&job->gate, ~GATE_PARKED, memory_order_acq_rel) & GATE_PARKED;
}

/* Puts a seized job back into its wait. */
static inline void gate_restore(struct job *job)
{
    gate_signal(job, 0, GATE_PARKED);
}
