/*
 * Time slices: which flow a worker serves, and what that flow is charged. Only the worker itself
 * calls these.
 *
 * While another flow waits, the worker times its own. After each slice it charges that time, puts
 * its tasks back into the fair queue, and takes what the queue chooses. An urgent task
 * (fair_queue.h) ends a slice at once.
 */
#pragma once

#include "daemon/runtime/sched/pool/state.h"

/*
 * Called while the fair queue is contended, or the worker is timing. Returns the task to run now,
 * or NULL if the worker goes on with its own tasks.
 */
struct task *slice_choose(struct worker *worker);

/* Charges the worker's flow, puts its tasks into the fair queue, and has it serve `flow`. */
void slice_change_flow(struct worker *worker, uint16_t flow);

/* Has the worker serve the flow of the task that it is about to run. Returns it. Accepts NULL. */
static inline struct task *slice_enter(struct worker *worker, struct task *task)
{
    if (task && unlikely(task->flow != worker->flow))
        slice_change_flow(worker, task->flow);
    return task;
}

/* Times the worker's flow until it next chooses, whether or not another flow waits. */
void slice_keep_time(struct worker *worker);

void slice_stop_timing(struct worker *worker);

/* Stops the timing, if any, of a worker that has no task. */
static inline void slice_stop(struct worker *worker)
{
    if (worker->timed_since)
        slice_stop_timing(worker);
}

/* For a worker that leaves the pool. Charges its flow, and puts its tasks into the fair queue. */
void slice_give_up(struct worker *worker);
