/*
 * Where a task goes when it becomes ready. A worker keeps a task of normal priority and of its own
 * flow, as its `next` or in a deque. Any other goes to the fair queue.
 */
#pragma once

#include "daemon/runtime/sched/pool/state.h"

/* The worker that this thread is, or NULL while it is in no pool. */
extern _Thread_local struct worker *own_worker;

/* The pool's `scheduler.ready`. */
void pool_ready(struct scheduler *scheduler, struct task *task, enum readiness readiness);

/* Puts a task into one of this thread's deques, or into the fair queue if that one is full. */
void worker_push(struct worker *worker, struct task *task);
