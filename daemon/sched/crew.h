/*
 * The worker threads, one for each seat, and the executors among which they are shared out. A
 * thread changes its executor between two steps, and so keeps its core, its index and its threads
 * in hosts.
 *
 * The mutex guards the posts and the assignment of seats. An executor is freed only with the crew,
 * since a thread that has handed it a job may still be in its code when that job has ended.
 */
#pragma once

#include "daemon/core/defer.h"
#include "daemon/core/fault.h"
#include "daemon/sched/executor.h"
#include "daemon/sched/topology.h"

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
    bool leaving;                /* it has been destroyed, and keeps its seats for those jobs */
    atomic_uint workers;
};

struct crew {
    struct topology topology;
    struct seat *seats;
    pthread_t *threads;
    unsigned seat_count, started;
    bool keeps_to_nodes;       /* its threads are not pinned, but stay on their seats' nodes */
    unsigned blocking_threads; /* for each user; their indexes follow those of the seats */
    struct scheduler *blocking;
    sem_t entered;      /* a thread has all the memory that it needs to run */
    struct work *grown; /* or NULL; it runs under the mutex when `default` has got seats back */
    pthread_mutex_t mutex;
    struct post posts[SCHEDULERS];
};

/*
 * Starts the threads, which inherit the signal mask, all for `default`. If `stand_in` is not NULL,
 * that is `default`, with one seat, whose thread is the caller. 0 or a negative errno. Deinitialise
 * it either way.
 */
int crew_init(struct crew *crew, const struct executor_plan *plan, unsigned blocking_threads,
              struct feed *feed, struct executor *stand_in);

/* No job is unfinished. The topology stays until the second. */
void crew_stop(struct crew *crew);
void crew_deinit(struct crew *crew);

/* The rest is for any thread. The words of a refusal last until its next call. */

struct refusal crew_create(struct crew *crew, const char *name, const struct executor_plan *plan);
struct refusal crew_destroy(struct crew *crew, const char *name);

/* Fills in a job's place. If that is `counted`, crew_unplace() follows when the job ends. */
struct refusal crew_place(struct crew *crew, struct place *place, const char *name, size_t size,
                          uint32_t node_plus_one);
void crew_unplace(struct crew *crew, struct place place);

/* The executor with that index and generation, or `default` once that has gone. */
const struct post *crew_post(const struct crew *crew, unsigned index, uint32_t generation);

/* For a task that is no job, and so keeps no executor. It moves to `default` if its own goes. */
void crew_submit(struct crew *crew, struct task *task, uint32_t generation,
                 enum readiness readiness);

/*
 * For a task that goes on for long. Its flow is charged for the time from the first call on. Until
 * the thread `is_occupied`, it may count as idle.
 */
enum need crew_needs_thread(bool is_occupied);

/* For such a task. Charges its flow for time that it has spent on no worker, or refunds. */
void crew_charge(int64_t nanoseconds);

/* The processor that a host's thread should use in this worker's place, or CPU_ANY. */
int crew_own_cpu(const struct crew *crew);

/* Whether this thread is one of `default`. */
bool crew_serves_default(const struct crew *crew);

/* For a long task. Until it passes NULL, any thread may run `interrupt` to have it ask again. */
void crew_set_interrupt(struct work *interrupt);

/* Under the mutex. If that executor has no seat any more, `default` gets its tasks. */
void crew_hand_over(struct crew *crew, struct executor *executor);

/* The same for all, and it takes the mutex. */
void crew_hand_over_all(struct crew *crew);

/* Under the mutex. The post whose executor the seat is assigned to. */
const struct post *crew_post_of(const struct crew *crew, const struct seat *seat);

/* Under the mutex, or before the threads start. */
void seat_assign(struct seat *seat, struct executor *executor);

/* Likewise. Gives a vacant post its name and executor. False without memory. */
bool crew_fill(struct crew *crew, struct post *post, const char *name,
               const struct executor_plan *plan, struct feed *feed);
