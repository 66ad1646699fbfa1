/*
 * The daemon's worker threads, one for each CPU slot. They start in the executor `default`, and
 * executors.h moves them to others by reassigning their CPU slots. A thread changes its executor
 * between two steps. So a core never has two workers, and a worker keeps its core, its index, its
 * history and its threads in hosts.
 *
 * Workers are pinned only if there is one for each usable processor, and never in the steps of
 * trusted plugins (runtime/thread/context.h). Fewer would crowd the same processors in every
 * daemon. So those float, but stay on their NUMA nodes if they span several.
 *
 * The mutex guards the executor slots and the assignment of CPU slots. An executor is freed only
 * with the worker threads, since a thread that has handed it a job may still be in its code when
 * that job has ended.
 */
#pragma once

#include "daemon/base/error.h"
#include "daemon/base/worklist.h"
#include "daemon/runtime/sched/executor.h"
#include "daemon/workers/topology.h"

#include <semaphore.h>

enum {
    EXECUTOR_NAME_MAX = 64
};

struct executor_plan {
    unsigned workers; /* for `default`, 0 means one on each usable processor */
    bool debug;
    uint64_t seed;
    uint32_t node_plus_one; /* the system's number of a NUMA node plus one, or 0 */
};

/* A named executor, at the index of its scheduler. A slot is reused, and so are its executors. */
struct executor_slot {
    char name[EXECUTOR_NAME_MAX + 1];
    _Atomic(struct executor *) executor; /* `pool` or `debug`, or NULL if the slot is vacant */
    struct executor *pool, *debug;
    size_t jobs; /* unfinished jobs that named it; their descendants end first */
    uint64_t seed;
    _Atomic uint32_t generation; /* rises each time that the slot is filled or vacated */
    bool leaving;                /* it was destroyed, and keeps its CPU slots for `jobs` */
    atomic_uint workers;
};

struct worker_threads {
    struct topology topology;
    struct cpu_slot *cpu_slots;
    pthread_t *threads;
    unsigned cpu_slot_count, started;
    bool keeps_to_nodes;       /* the threads are not pinned, but stay on their nodes */
    unsigned blocking_threads; /* for each user; their indexes follow those of the CPU slots */
    /* The fuzzers replace its entry in `schedulers`, so use this one for blocking.h. */
    struct scheduler *blocking;
    sem_t entered; /* posted once a new thread has the memory that it needs */
    /* Runs under the mutex when `default` has got CPU slots back. It may be NULL. */
    struct work *grown;
    pthread_mutex_t mutex;
    struct executor_slot executor_slots[SCHEDULERS];
};

/*
 * Starts the threads, all in `default`. They inherit the signal mask. If `test_executor` is not
 * NULL, it becomes `default`, with one CPU slot whose thread is the caller. After a failure too,
 * the caller must stop and deinitialise `worker_threads`.
 */
MUST_USE struct error *worker_threads_init(struct worker_threads *worker_threads,
                                           const struct executor_plan *plan,
                                           unsigned blocking_threads, struct ingress *ingress,
                                           struct executor *test_executor);

/* Stopping joins the threads, once all jobs have ended. The topology lasts until the deinit. */
void worker_threads_stop(struct worker_threads *worker_threads);
void worker_threads_deinit(struct worker_threads *worker_threads);

/* These are for a task that runs for long, such as the loan of a core, and concern its thread. */

/*
 * Returns how soon the executor needs this thread back. The task's flow is charged for the time
 * from the first call on. Until a call with `is_occupied`, the worker may count as idle.
 */
enum need worker_threads_needs_thread(bool is_occupied);

/* Charges the task's flow for time that it has spent on no worker. A negative time refunds. */
void worker_threads_charge(int64_t nanoseconds);

/* The processor that a host's thread should use in this worker's place, or CPU_ANY. */
int worker_threads_own_cpu(const struct worker_threads *worker_threads);

/* Whether this thread is one of `default`. */
bool worker_threads_serves_default(const struct worker_threads *worker_threads);

/*
 * Lets any thread run `interrupt`, which must make the task call worker_threads_needs_thread()
 * again. The task passes NULL before it ends.
 */
void cpu_slot_set_interrupt(struct work *interrupt);

/* The caller of the functions below holds the mutex, unless the threads have not started. */

/* If that executor has no CPU slot any more, moves its tasks to `default`. */
void worker_threads_adopt_tasks(struct worker_threads *worker_threads, struct executor *executor);

/* Moves a CPU slot's thread to that executor after its present step. NULL ends the thread. */
void cpu_slot_assign(struct cpu_slot *cpu_slot, struct executor *executor);

/* Gives a vacant slot its name and executor. Returns false without memory. */
bool executor_slot_fill(struct worker_threads *worker_threads, struct executor_slot *slot,
                        const char *name, const struct executor_plan *plan,
                        struct ingress *ingress);
