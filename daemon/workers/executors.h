/*
 * Named executors: creating and destroying them, and placing jobs in them. Any thread may call
 * these. They take the worker threads' mutex, unless they say otherwise.
 */
#pragma once

#include "daemon/workers/worker_threads.h"

/* Creates an executor with CPU slots that it takes from `default`, which keeps at least one. */
MUST_USE struct error *worker_threads_create_executor(struct worker_threads *worker_threads,
                                                      const char *name,
                                                      const struct executor_plan *plan);
/* The name goes at once. The CPU slots return to `default` when the last job has ended. */
MUST_USE struct error *worker_threads_destroy_executor(struct worker_threads *worker_threads,
                                                       const char *name);

/*
 * Fills in a job's placement from an executor's name, which may be empty, and a NUMA node. If the
 * placement is then `counted`, worker_threads_unplace() must follow when the job ends.
 */
MUST_USE struct error *worker_threads_place(struct worker_threads *worker_threads,
                                            struct placement *placement, const char *name,
                                            size_t size, uint32_t node_plus_one);
void worker_threads_unplace(struct worker_threads *worker_threads, struct placement placement);

/* The slot at `index` if it still has that generation, and otherwise `default`. Takes no lock. */
const struct executor_slot *executor_slot(const struct worker_threads *worker_threads,
                                          unsigned index, uint32_t generation);

/* The slot of the executor that a CPU slot is assigned to. The caller holds the mutex. */
const struct executor_slot *executor_slot_of(const struct worker_threads *worker_threads,
                                             const struct cpu_slot *cpu_slot);

/*
 * Schedules a task that is no job. It keeps no executor alive, and moves to `default` if its own
 * has gone or goes.
 */
void worker_threads_submit(struct worker_threads *worker_threads, struct task *task,
                           uint32_t generation, enum readiness readiness);

/*
 * Moves to `default` the tasks of all pools that have lost their CPU slots. It follows a `reorder`,
 * which can put tasks back into a pool that was destroyed meanwhile.
 */
void worker_threads_hand_over_all(struct worker_threads *worker_threads);
