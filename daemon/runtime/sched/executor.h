/*
 * An executor is a scheduler together with the loop in which worker threads run its tasks. The
 * work-stealing pool (pool/pool.h) and the debug scheduler (debug.h) implement this interface.
 *
 * An executor owns no threads. Each worker thread has a CPU slot, and serves the executor that the
 * slot is assigned to. The daemon assigns them in workers/worker_threads.h. In a host, a thread has
 * a CPU slot only while the daemon lends it a core (core_source.h).
 */
#pragma once

#include "daemon/base/worklist.h"
#include "daemon/runtime/sched/core_source.h"
#include "daemon/runtime/task/scheduler.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/*
 * Where new jobs come from: the clients' rings. Workers call these between steps.
 *
 * Only the executor `default` has an ingress. A reserved core would otherwise spend its time
 * admitting other clients' jobs.
 */
struct ingress {
    /* Admits one batch of jobs. Returns false if there was none. */
    bool (*poll)(struct ingress *ingress);
    /* How many clients rely on being polled. */
    unsigned (*count_polled)(struct ingress *ingress);
    /*
     * Has clients use the doorbell from now on. Returns false, with some of them still polled, if
     * there are jobs to admit.
     */
    bool (*rest)(struct ingress *ingress);
    /* Called by an executor that holds jobs back, when it has run all that were ready. */
    void (*went_idle)(struct ingress *ingress);
};

/* The right of one worker thread to run on one processor. */
struct cpu_slot {
    _Atomic(struct executor *) executor; /* NULL ends its thread */
    unsigned index;
    int cpu;
    unsigned node;
    struct lent_core *lent; /* in a host, and otherwise NULL */
    /* Until this time, a host's thread that the worker stopped waiting for may use the core. */
    _Atomic uint64_t taken_until;
};

/* How soon an executor needs back a thread that is in a long task, such as the loan of a core. */
enum need {
    NEED_NONE,
    NEED_SOON,    /* other tasks, or another executor, wait for it */
    NEED_AT_ONCE, /* an urgent task waits: see pool/fair_queue.h */
};

struct executor {
    struct scheduler scheduler;
    char description[32];
    bool steps_singly; /* it orders every single step, also of jobs in hosts */

    _Atomic uint64_t urgent_at; /* when it last got an urgent task */

    /* NULL in the daemon. In a host, `work` returns as soon as the thread has nothing to do. */
    struct core_source *cores;
    /* Runs tasks on this thread until its CPU slot is reassigned. The thread keeps no task. */
    void (*work)(struct executor *executor, const struct cpu_slot *cpu_slot);
    /* Tells the executor that the CPU slot has just been reassigned, so that `work` returns. */
    void (*recall)(struct executor *executor, const struct cpu_slot *cpu_slot);
    /* Once all its jobs have ended: takes out one task that still waits, or returns NULL. */
    struct task *(*take_leftover)(struct executor *executor);
    /* Requeues a flow's ready tasks after their priorities rose. For any thread. May be NULL. */
    void (*reorder)(struct executor *executor, uint16_t flow);
    /*
     * These serve worker_threads_needs_thread(), worker_threads_charge() and
     * worker_threads_set_interrupt(). Each may be NULL.
     */
    enum need (*needs_thread)(struct executor *executor, bool is_occupied);
    void (*charge)(struct executor *executor, int64_t nanoseconds);
    void (*set_interrupt)(struct executor *executor, struct work *interrupt);

    /* Tells the executor that a client has begun to rely on being polled. */
    void (*ingress_woke)(struct executor *executor);
    /*
     * Lets the jobs run that the executor holds back (debug.h), and returns whether any is ready or
     * running. If so, the ingress's `went_idle` follows. NULL if it holds none back.
     */
    bool (*let_run)(struct executor *executor);
    /* All its jobs must have ended, and no thread may be in it. */
    void (*free)(struct executor *executor);
};

static inline bool executor_let_run(struct executor *executor)
{
    return executor->let_run && executor->let_run(executor);
}
