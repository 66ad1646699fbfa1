/*
 * Which task a worker runs next. Only the worker itself calls these, and each returns NULL if it
 * finds no task. While another flow waits, slice.h decides. Otherwise the worker reads no clock,
 * and takes the first that it finds of:
 *
 * 1. tasks of high priority, from the fair queue;
 * 2. its `next`, the successor of the job that it has just run, whose data is in its cache;
 * 3. its own children, newest first;
 * 4. its own clients' jobs, oldest first;
 * 5. tasks that other threads made ready, first those that prefer its NUMA node;
 * 6. new jobs from the ingress;
 * 7. the oldest tasks of other workers on its node (idle.c);
 * 8. tasks that prefer a node where no worker is idle, and then the deques on other nodes;
 * 9. tasks of low priority, and then those that have yielded.
 *
 * Every FAIR_PERIOD steps comes a fair step, which serves one source that has been passed over, so
 * that none starves. The first five sources are inline, because they are on every job's path.
 */
#pragma once

#include "daemon/runtime/sched/pool/ready.h"
#include "daemon/runtime/sched/pool/slice.h"
#include "daemon/runtime/sched/pool/wake.h"

enum {
    SHARED_PERIOD = 8 /* once in so many times, the fifth source goes before the fourth */
};

/* Takes a task of the worker's own flow from the fair queue. */
static inline struct task *worker_take_shared(struct worker *worker)
{
    struct fair_queue *queue = &worker->pool->queue;
    if (likely(!(fair_queue_kinds(queue) & (QUEUED_NORMAL | QUEUED_ON_NODE))))
        return NULL;
    lock_take(&queue->lock);
    struct task *task = fair_queue_take_of(queue, worker->flow, worker->cpu_slot->node);
    lock_drop(&queue->lock);
    return task;
}

static inline struct task *worker_take_next(struct worker *worker)
{
    struct task *task = worker->next;
    worker->next = NULL;
    return task;
}

/* Returns `task`, and first opens `next` to thieves, so that it does not wait behind that. */
static inline struct task *worker_run_instead(struct worker *worker, struct task *task)
{
    if (task && worker->next) {
        worker_push(worker, worker_take_next(worker));
        pool_offer_work(worker->pool);
    }
    return task;
}

/* A deque that a ring keeps refilling must not keep the flow's other jobs waiting. */
static inline struct task *worker_take_client_job(struct worker *worker)
{
    struct task *task = NULL;
    if (++worker->client_takes % SHARED_PERIOD == 0)
        task = worker_take_shared(worker);
    if (!task)
        task = deque_take(&worker->jobs);
    return task ? task : worker_take_shared(worker);
}

/* Takes from the first five sources. */
static inline struct task *pool_take_local(struct worker *worker)
{
    struct task *task = NULL;
    if (unlikely(fair_queue_is_contended(&worker->pool->queue, worker->flow) ||
                 (worker->timed_since | worker->timed_until)))
        task = worker_run_instead(worker, slice_choose(worker));
    if (!task)
        task = worker_take_next(worker);
    if (!task)
        task = deque_pop(&worker->children);
    return task ? task : worker_take_client_job(worker);
}

/* Admits one batch from the ingress, if there is one, and then takes as pool_take_local() does. */
struct task *pool_admit(struct worker *worker, bool *admitted);

/*
 * Whether the worker may take a task from that node. It may from another than its own only if no
 * worker there is idle. In a host the daemon has judged that, and lent the core for that node.
 */
bool pool_may_take_from(const struct worker *worker, unsigned node);

/* Takes a task that prefers a node from which the worker may take. */
struct task *pool_take_for_busy_node(struct worker *worker);

/* Takes a task of low priority, or else one that has yielded. */
struct task *pool_take_background(struct worker *worker);

/* The fair step. Polls the ingress, and takes from a source that had tasks at the last one too. */
struct task *pool_take_passed_over(struct worker *worker);
