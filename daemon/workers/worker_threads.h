/*
 * The worker threads, one for each CPU slot, and the executors among which they are shared out. A
 * thread changes its executor between two steps, and so keeps its core, its index and its threads
 * in hosts.
 *
 * The mutex guards the posts and the assignment of CPU slots. An executor is freed only with the
 * worker threads, since a thread that has handed it a job may still be in its code when that job
 * has ended.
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
    unsigned workers; /* 0, for `default` alone, is one on each usable core */
    bool debug;
    uint64_t seed;
    uint32_t node_plus_one; /* by its number */
};

/* What has the same index as a scheduler. */
struct post {
    char name[EXECUTOR_NAME_MAX + 1];
    _Atomic(struct executor *) executor; /* one of the next two, or NULL if the post is vacant */
    struct executor *pool, *debug;
    size_t jobs; /* unfinished ones that named it. Their descendants end before them */
    uint64_t seed;
    _Atomic uint32_t generation; /* rises each time that it is filled or vacated */
    bool leaving;                /* it has been destroyed, and keeps its CPU slots for those jobs */
    atomic_uint workers;
};

struct worker_threads {
    struct topology topology;
    struct cpu_slot *cpu_slots;
    pthread_t *threads;
    unsigned cpu_slot_count, started;
    bool keeps_to_nodes;       /* its threads are not pinned, but stay on their CPU slots' nodes */
    unsigned blocking_threads; /* for each user; their indexes follow those of the CPU slots */
    struct scheduler *blocking;
    sem_t entered;      /* a thread has all the memory that it needs to run */
    struct work *grown; /* or NULL; it runs under the mutex when `default` has got CPU slots back */
    pthread_mutex_t mutex;
    struct post posts[SCHEDULERS];
};

/*
 * Starts the threads, which inherit the signal mask, all for `default`. If `stand_in` is not NULL,
 * that is `default`, with one CPU slot, whose thread is the caller. Deinitialise it also after a
 * failure.
 */
MUST_USE struct error *worker_threads_init(struct worker_threads *worker_threads,
                                           const struct executor_plan *plan,
                                           unsigned blocking_threads, struct ingress *ingress,
                                           struct executor *stand_in);

/* No job is unfinished. The topology stays until the second. */
void worker_threads_stop(struct worker_threads *worker_threads);
void worker_threads_deinit(struct worker_threads *worker_threads);

/* The rest is for any thread. */

/*
 * For a task that goes on for long. Its flow is charged for the time from the first call on. Until
 * the thread `is_occupied`, it may count as idle.
 */
enum need worker_threads_needs_thread(bool is_occupied);

/* For such a task. Charges its flow for time that it has spent on no worker, or refunds. */
void worker_threads_charge(int64_t nanoseconds);

/* The processor that a host's thread should use in this worker's place, or CPU_ANY. */
int worker_threads_own_cpu(const struct worker_threads *worker_threads);

/* Whether this thread is one of `default`. */
bool worker_threads_serves_default(const struct worker_threads *worker_threads);

/* For a long task. Until it passes NULL, any thread may run `interrupt` to have it ask again. */
void cpu_slot_set_interrupt(struct work *interrupt);

/* Under the mutex. If that executor has no CPU slot any more, `default` gets its tasks. */
void worker_threads_hand_over(struct worker_threads *worker_threads, struct executor *executor);

/* Under the mutex, or before the threads start. */
void cpu_slot_assign(struct cpu_slot *cpu_slot, struct executor *executor);

/* Likewise. Gives a vacant post its name and executor. False without memory. */
bool worker_threads_fill(struct worker_threads *worker_threads, struct post *post, const char *name,
                         const struct executor_plan *plan, struct ingress *ingress);
