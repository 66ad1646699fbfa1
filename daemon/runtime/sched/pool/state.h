/*
 * The state of a pool, which only this folder uses.
 *
 * Each worker has two deques, from which others may steal: `children`, which it runs newest first
 * so that a tree of jobs stays small, and clients' `jobs`, which it runs oldest first. A worker
 * serves one flow at a time, and keeps only that flow's tasks of normal priority. All other tasks
 * go through the fair queue.
 *
 * The pool has a worker for each of the daemon's CPU slots. One whose slot is assigned elsewhere
 * counts as asleep. Only a worker's own thread writes its plain fields, except for `interrupt`.
 *
 * In a host, a worker is present while it has been lent a core. It leaves where one of the daemon's
 * would sleep, and asks for a core where that would wake a sleeper. Its deques stay as they are.
 */
#pragma once

#include "daemon/base/invariant.h"
#include "daemon/runtime/sched/executor.h"
#include "daemon/runtime/sched/pool/deque.h"
#include "daemon/runtime/sched/pool/fair_queue.h"

struct worker {
    struct pool *pool;
    struct task *next; /* a successor that runs on this worker without passing through a deque */
    uint16_t flow;
    uint64_t timed_since; /* 0 unless it is timing its flow */
    uint64_t slice_end;
    /* In a host, or 0: it times its flow until then, as competing tasks may be in the daemon. */
    uint64_t timed_until;
    int64_t uncharged; /* nanoseconds that its flow has used */
    const struct cpu_slot *cpu_slot;
    unsigned rotation; /* rotates the sources at fair steps, and the victims of steals */
    unsigned client_takes;
    unsigned until_fair;     /* steps to its next fair step (take.h), kept while it is away */
    unsigned had_tasks;      /* the sources of tasks at the last fair step, as bits */
    int64_t oldest_child;    /* the top of `children` at the last fair step */
    int64_t oldest_waits;    /* the fair steps for which that top has not moved */
    uint64_t next_yield;     /* when it may next call sched_yield() */
    unsigned long_streak;    /* how many timed jobs in a row were long */
    bool last_batch_blocked; /* the last batch that it admitted gave it nothing to run */
    bool counts_as_idle;     /* `idle` is set although it has a task */
    bool task_was_loan;      /* its task called `needs_thread`, so its time says nothing */
    _Atomic uint64_t steps;

    alignas(128) _Atomic uint32_t sleep; /* a futex: see wake.h */
    atomic_bool has_long_jobs;           /* its clients' jobs are worth stealing */
    /* With several nodes: it has no task, or only a loan that may turn out to have no work. */
    atomic_bool idle;

    atomic_bool absent; /* in a host: it has given its core back */
    alignas(128) struct lock interrupt_lock;
    struct work *interrupt; /* of its long task, or NULL; it is run only once */
    alignas(128) struct deque children;
    struct deque jobs;
};

struct pool {
    struct executor executor;
    struct ingress *ingress;
    struct worker *workers;
    unsigned worker_count;
    unsigned node_count; /* 0 if there is a single one */

    alignas(128) atomic_int searching; /* workers that look for a task; it may be too low */
    /* Workers whose `sleep` is WAKEABLE. In a host it is 1 while the pool may ask for a core. */
    alignas(128) atomic_uint wakeable;
    atomic_uint napping; /* workers asleep for a bounded time, wakeable or not */
    atomic_uint asleep;
    atomic_bool has_absent_tasks; /* in a host: an absent worker's deques may hold tasks */

    struct fair_queue queue;
};

/* Whether any worker is in a task. The caller must count as searching or asleep. */
static inline bool pool_is_busy(struct pool *pool)
{
    return (int64_t)pool->worker_count - atomic_load(&pool->asleep) -
               atomic_load(&pool->searching) >
           0;
}

/* Whether the daemon wants back the core that it has lent to this worker of a host. */
static inline bool worker_must_return_core(const struct worker *worker)
{
    const struct lent_core *lent = worker->cpu_slot->lent;
    return lent && atomic_load_explicit(lent->recall, memory_order_relaxed);
}

static inline bool worker_is_recalled(const struct worker *worker)
{
    return worker_must_return_core(worker) ||
           atomic_load(&worker->cpu_slot->executor) != &worker->pool->executor;
}

/* Only the worker itself may ask this. */
static inline bool worker_has_tasks(struct worker *worker)
{
    return worker->next || deque_length(&worker->children) > 0 || deque_length(&worker->jobs) > 0;
}

static inline bool worker_has_long_jobs(const struct worker *worker)
{
    return atomic_load_explicit(&worker->has_long_jobs, memory_order_relaxed);
}

/* Thieves read that cache line, so it is written only for a change. */
static inline void worker_set_long_jobs(struct worker *worker, bool has_long_jobs)
{
    if (has_long_jobs != worker_has_long_jobs(worker))
        atomic_store_explicit(&worker->has_long_jobs, has_long_jobs, memory_order_relaxed);
}
