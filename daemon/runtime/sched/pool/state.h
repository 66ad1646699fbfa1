/*
 * The work-stealing pool. pool.c decides which job runs next, and idle.c what a worker does when
 * it has none.
 *
 * Each worker owns two deques, which others may take from: children, which it runs newest first so
 * that a tree of jobs stays small, and clients' jobs, which it runs oldest first. Jobs that other
 * threads make ready, other priorities and yielded jobs go through the fair queue.
 *
 * A worker serves one flow at a time, and its deques hold only that flow's tasks. While another
 * flow waits, it times what it runs. After each time slice it charges that, puts its tasks back
 * into the fair queue, and takes what that chooses.
 *
 * The pool has a worker for each of the daemon's CPU slots. One that is not present counts as
 * asleep.
 *
 * In a host, a worker is present while it has been lent a core. It leaves where one of the daemon's
 * would sleep, and asks for a core where that would wake a sleeper. Its deques stay as they are.
 */
#pragma once

#include "daemon/runtime/sched/executor.h"
#include "daemon/runtime/sched/pool/deque.h"
#include "daemon/runtime/sched/pool/fair_queue.h"

struct worker {
    struct pool *pool;
    struct task *next; /* a successor that runs on this worker without passing through a deque */
    uint16_t flow;
    uint64_t timed_since; /* or 0 */
    uint64_t slice_end;
    uint64_t wary_until; /* in a host, or 0: it goes on timing, as a rival may be out of sight */
    int64_t uncharged;   /* nanoseconds of its flow */
    const struct cpu_slot *cpu_slot;
    unsigned turn; /* rotates the fair steps and the victims */
    unsigned client_takes;
    unsigned until_fair;  /* as it last left */
    unsigned neglected;   /* the sources that held a job at the last fair step, as bits */
    int64_t oldest_child; /* the top of `children` at the last fair step */
    int64_t oldest_waits; /* and for how many it has been that */
    uint64_t next_offer;  /* when it next lets other threads have its core */
    unsigned long_jobs;   /* in a row, of the clients' jobs that it has timed */
    bool fruitless;       /* the last batch that it admitted gave it nothing to run */
    bool seems_idle;      /* `idle`, though it has a task */
    bool has_looked_up;   /* from its task, which was a loan then */
    _Atomic uint64_t steps;

    alignas(128) _Atomic uint32_t sleep; /* a futex: see idle.c */
    atomic_bool unhurried;               /* its clients' jobs are long enough to be worth moving */
    /* It has no task, or a loan that may well come to nothing. Only if there are several nodes. */
    atomic_bool idle;

    atomic_bool absent; /* in a host: it has given its core back */
    alignas(128) struct lock interrupt_lock;
    struct work *interrupt; /* of its task, or NULL; whoever runs it takes it */
    alignas(128) struct deque children;
    struct deque jobs;
};

struct pool {
    struct executor executor;
    struct ingress *ingress;
    struct worker *workers;
    unsigned worker_count;
    unsigned node_count; /* 0 if there is a single one */

    alignas(128) atomic_int searching; /* awake and looking for a job; rouse() may lag */
    alignas(128) atomic_uint
        wakeable; /* asleep, and to be woken when there is work; in a host, 1 if it may ask */
    atomic_uint napping; /* asleep for a bounded time, wakeable or not */
    atomic_uint asleep;
    atomic_bool has_absent_tasks; /* in a host: the deques of one that has left may hold some */

    struct fair_queue queue;
};

/* Whether other workers are in tasks, for one that is itself searching or absent. */
static inline bool pool_is_busy(struct pool *pool)
{
    return (int64_t)pool->worker_count - atomic_load(&pool->asleep) -
               atomic_load(&pool->searching) >
           0;
}

/* In a host. */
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

/* For the worker itself. */
static inline bool worker_has_tasks(struct worker *worker)
{
    return worker->next || deque_length(&worker->children) > 0 || deque_length(&worker->jobs) > 0;
}

static inline bool worker_is_unhurried(const struct worker *worker)
{
    return atomic_load_explicit(&worker->unhurried, memory_order_relaxed);
}

/* Thieves keep that cache line, so it is written only for a change. */
static inline void worker_set_unhurried(struct worker *worker, bool unhurried)
{
    if (unhurried != worker_is_unhurried(worker))
        atomic_store_explicit(&worker->unhurried, unhurried, memory_order_relaxed);
}
