/*
 * An executor is a scheduler, and a loop in which worker threads serve it. The threads are not its
 * own: each has a CPU slot on one core, and serves the executor that its CPU slot is assigned to.
 */
#pragma once

#include "daemon/base/worklist.h"
#include "daemon/runtime/task/scheduler.h"

#include "daemon/runtime/sched/core_source.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Where jobs come from: the clients' rings. Workers call these between steps. */
struct ingress {
    /* Admits one batch. False if there was nothing. */
    bool (*poll)(struct ingress *ingress);
    /* How many clients rely on being polled. */
    unsigned (*count_polled)(struct ingress *ingress);
    /* Makes clients ring from now on. False, with some still polled, if there is work to admit. */
    bool (*rest)(struct ingress *ingress);
    /* An executor that holds jobs back has run all that were ready. */
    void (*ran_dry)(struct ingress *ingress);
};

struct cpu_slot {
    _Atomic(struct executor *) executor; /* NULL ends its thread */
    unsigned index;
    int cpu;
    unsigned node;
    struct lent_core *lent; /* in a host, and otherwise NULL */
    /* Until then, a host's thread that the worker has left may be computing on its core. */
    _Atomic uint64_t taken_until;
};

/* How soon an executor needs a thread that is in a long task. */
enum need {
    NEED_NONE,
    NEED_SOON,    /* other tasks, or another executor, wait for it */
    NEED_AT_ONCE, /* one of those is urgent */
};

struct executor {
    struct scheduler scheduler;
    char description[32];
    bool steps_singly; /* it decides on each step, also of jobs in hosts */

    _Atomic uint64_t urgent_at; /* when it last got an urgent task: see fair_queue.h */

    /* In a host, `work` returns as soon as the thread has nothing to do. Otherwise this is NULL. */
    struct core_source *cores;
    /* Runs jobs on the CPU slot's thread until the CPU slot is assigned elsewhere. It keeps none.
     */
    void (*work)(struct executor *executor, const struct cpu_slot *cpu_slot);
    /* The CPU slot has just been assigned elsewhere. */
    void (*recall)(struct executor *executor, const struct cpu_slot *cpu_slot);
    /* It has no job any more. One of the other tasks that still wait in it, or NULL. */
    struct task *(*take_leftover)(struct executor *executor);
    /* From any thread: ready tasks of that flow have had their priority raised. It may be NULL. */
    void (*reorder)(struct executor *executor, uint16_t flow);
    /* See worker_threads_needs_thread(). NULL if its tasks never wait for a thread that is in
     * another. */
    enum need (*needs_thread)(struct executor *executor, bool is_occupied);
    /* See worker_threads_charge() and cpu_slot_set_interrupt(). Both may be NULL. */
    void (*charge)(struct executor *executor, int64_t nanoseconds);
    void (*set_interrupt)(struct executor *executor, struct work *interrupt);

    /* The ingress has just come to rely on being polled. */
    void (*ingress_woke)(struct executor *executor);
    /*
     * NULL unless the executor holds back the jobs that its creator's thread makes ready. Lets them
     * run, and returns whether any is ready or running. If so, the ingress's `ran_dry` follows.
     */
    bool (*let_run)(struct executor *executor);
    /* No job is unfinished, and no thread is in it. */
    void (*free)(struct executor *executor);
};

/* `let_run`, for any executor. */
static inline bool executor_let_run(struct executor *executor)
{
    return executor->let_run && executor->let_run(executor);
}

/*
 * These return NULL without memory. One whose `ingress` is NULL admits no jobs, and holds none
 * back.
 */
