/*
 * The work-stealing pool, which is the usual executor. Each module uses only those below it:
 *
 *   pool.c        a worker's loop, and the executor interface
 *   idle.c        what a worker does without a task: it steals, spins and sleeps
 *   reorder.c     requeues tasks whose priority has been raised
 *   take.c        which task a worker runs next
 *   ready.c       where a task goes when it becomes ready
 *   slice.c       time slices, while several flows have tasks
 *   wake.c        wakes sleeping workers, or in a host asks for cores
 *   state.h       the pool and its workers, made of deque.h and fair_queue.h
 */
#pragma once

#include "daemon/runtime/sched/executor.h"

/*
 * Makes a pool to which any of `cpu_slots` may be assigned. They must outlive it. With a NULL
 * `ingress` it admits no jobs. Returns NULL without memory.
 */
struct executor *pool_new(const struct cpu_slot *cpu_slots, unsigned cpu_slot_count,
                          unsigned node_count, struct ingress *ingress);

/* In a host: has the pool ask `cores` for its threads. It must not have had a task yet. */
void pool_borrow_cores(struct executor *executor, struct core_source *cores);

/* In a host, from any thread: asks for a core if the pool has tasks and has not asked yet. */
void pool_ask_for_core(struct executor *executor);
