/* Which flow a worker of the pool serves, and what that is charged. Only the worker calls these. */
#pragma once

#include "daemon/runtime/sched/pool/state.h"

/*
 * For when the fair queue has a rival, or the worker is timing. The task to run now, or NULL if its
 * flow goes on as usual.
 */
struct task *slice_choose(struct worker *worker);

void slice_change_flow(struct worker *worker, uint16_t flow);

/* The worker will run that task next. Returns it, and accepts NULL. */
static inline struct task *slice_enter(struct worker *worker, struct task *task)
{
    if (task && unlikely(task->flow != worker->flow))
        slice_change_flow(worker, task->flow);
    return task;
}

/* Times its flow from now on, whether or not another waits, until it next chooses. */
void slice_keep_time(struct worker *worker);

void slice_stop_timing(struct worker *worker);

/* It has no task. */
static inline void slice_stop(struct worker *worker)
{
    if (worker->timed_since)
        slice_stop_timing(worker);
}

/* It is leaving, and its tasks go to the fair queue. */
void slice_give_up(struct worker *worker);
