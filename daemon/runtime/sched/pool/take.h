#pragma once

#include "daemon/runtime/sched/pool/ready.h"
#include "daemon/runtime/sched/pool/slice.h"
#include "daemon/runtime/sched/pool/wake.h"

enum {
    SHARED_PERIOD = 8
};

static inline struct task *take_from_outside(struct worker *worker)
{
    struct fair_queue *queue = &worker->pool->queue;
    if (likely(!(fair_queue_kinds(queue) & (QUEUED_NORMAL | QUEUED_ON_NODE))))
        return NULL;
    lock_take(&queue->lock);
    struct task *task = fair_queue_take_of(queue, worker->flow, worker->cpu_slot->node);
    lock_drop(&queue->lock);
    return task;
}

static inline struct task *take_next(struct worker *worker)
{
    struct task *task = worker->next;
    worker->next = NULL;
    return task;
}

/* The job that was to run next must not wait behind another's long step. */
static inline struct task *run_instead(struct worker *worker, struct task *task)
{
    if (task && worker->next) {
        push_own(worker, take_next(worker));
        idle_offer_work(worker->pool);
    }
    return task;
}

/* A worker that keeps refilling its deque from a ring must not keep its flow's other jobs waiting.
 */
static inline struct task *take_client_job(struct worker *worker)
{
    struct task *task = NULL;
    if (++worker->client_takes % SHARED_PERIOD == 0)
        task = take_from_outside(worker);
    if (!task)
        task = deque_take(&worker->jobs);
    return task ? task : take_from_outside(worker);
}

static inline struct task *pool_take_urgent(struct worker *worker)
{
    struct task *task = NULL;
    if (unlikely(fair_queue_has_rival(&worker->pool->queue, worker->flow) ||
                 (worker->timed_since | worker->wary_until)))
        task = run_instead(worker, slice_choose(worker));
    if (!task)
        task = take_next(worker);
    if (!task)
        task = deque_pop(&worker->children);
    return task ? task : take_client_job(worker);
}

/* Admits one batch from the rings, if there is one, and returns the next job or NULL. */
struct task *pool_admit(struct worker *worker, bool *admitted);

/*
 * Whether it may take a task from that node, as it may from another only if no worker there is
 * idle. In a host the daemon has judged that, and lent the core for that node.
 */
bool pool_may_take_from(const struct worker *worker, unsigned node);

/* A job that prefers a node on which no worker is idle, or NULL. */
struct task *pool_take_stranded(struct worker *worker);

/* A low or yielded job, or NULL. */
struct task *pool_take_patient(struct worker *worker);

struct task *take_neglected(struct worker *worker);
