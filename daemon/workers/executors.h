#pragma once

#include "daemon/workers/worker_threads.h"

MUST_USE struct error *worker_threads_create_executor(struct worker_threads *worker_threads,
                                                      const char *name,
                                                      const struct executor_plan *plan);
MUST_USE struct error *worker_threads_destroy_executor(struct worker_threads *worker_threads,
                                                       const char *name);

/* Fills in a job's place. If that is `counted`, worker_threads_unplace() follows when the job ends.
 */
MUST_USE struct error *worker_threads_place(struct worker_threads *worker_threads,
                                            struct placement *placement, const char *name,
                                            size_t size, uint32_t node_plus_one);
void worker_threads_unplace(struct worker_threads *worker_threads, struct placement placement);

/* The executor with that index and generation, or `default` once that has gone. */
const struct post *executor_slot(const struct worker_threads *worker_threads, unsigned index,
                                 uint32_t generation);

/* Under the mutex. The post whose executor the CPU slot is assigned to. */
const struct post *executor_slot_of(const struct worker_threads *worker_threads,
                                    const struct cpu_slot *cpu_slot);

/* For a task that is no job, and so keeps no executor. It moves to `default` if its own goes. */
void worker_threads_submit(struct worker_threads *worker_threads, struct task *task,
                           uint32_t generation, enum readiness readiness);

/* The same for all, and it takes the mutex. */
void worker_threads_hand_over_all(struct worker_threads *worker_threads);
