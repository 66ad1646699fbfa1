#include "daemon/runtime/sched/pool/slice.h"

#include "daemon/base/clock.h"
#include "daemon/runtime/sched/pool/wake.h"

enum {
    SLICE_NS = 100000,
    KEEP_TIMING_NS = 20000000,
    CHARGE_NS = 50000, /* less is not worth the lock while the flow stays the same */
};

static void note_time(struct worker *worker, uint64_t now)
{
    if (worker->timed_since)
        worker->uncharged += (int64_t)(now - worker->timed_since);
    worker->timed_since = now;
}

/* The caller of charge() and put_back() holds the fair queue's lock. */

static void charge(struct worker *worker)
{
    if (worker->uncharged != 0)
        fair_queue_charge(&worker->pool->queue, worker->flow, worker->uncharged);
    worker->uncharged = 0;
}

static void put_back(struct worker *worker)
{
    struct fair_queue *queue = &worker->pool->queue;
    for (struct task *task; (task = deque_take(&worker->children)) ||
                            (task = deque_take(&worker->jobs)) ||
                            (task = g_steal_pointer(&worker->next));)
        fair_queue_put_back(queue, task);
}

static void charge_if_worth_it(struct worker *worker)
{
    if (worker->uncharged < CHARGE_NS)
        return;
    lock_take(&worker->pool->queue.lock);
    charge(worker);
    lock_drop(&worker->pool->queue.lock);
}

void slice_keep_time(struct worker *worker)
{
    note_time(worker, now_ns());
    charge_if_worth_it(worker);
}

OWN_PATH void slice_stop_timing(struct worker *worker)
{
    slice_keep_time(worker);
    worker->timed_since = 0;
}

/* Charges the flow and puts the worker's tasks back. Returns whether there were any. */
static bool leave_flow(struct worker *worker)
{
    bool has_tasks = worker_has_tasks(worker);
    if (worker->timed_since)
        note_time(worker, now_ns());
    if (has_tasks || worker->uncharged != 0) {
        lock_take(&worker->pool->queue.lock);
        charge(worker);
        put_back(worker);
        lock_drop(&worker->pool->queue.lock);
    }
    return has_tasks;
}

OWN_PATH void slice_change_flow(struct worker *worker, uint16_t flow)
{
    if (leave_flow(worker))
        pool_offer_work(worker->pool);
    worker->flow = flow;
}

void slice_give_up(struct worker *worker)
{
    leave_flow(worker);
    worker->timed_since = 0;
}

/* A task that prefers another node is left to that node while any worker is idle. */
static bool may_take_from_any_node(struct pool *pool)
{
    for (unsigned i = 0; pool->node_count > 0 && i < pool->worker_count; i++)
        if (atomic_load(&pool->workers[i].idle))
            return false;
    return !pool->executor.cores;
}

OWN_PATH struct task *slice_choose(struct worker *worker)
{
    struct pool *pool = worker->pool;
    struct fair_queue *queue = &pool->queue;
    if (!fair_queue_is_contended(queue, worker->flow)) {
        if (worker->timed_until)
            slice_keep_time(worker);
        if (worker->timed_since >= worker->timed_until) {
            worker->timed_until = 0;
            slice_stop(worker);
        }
        return NULL;
    }
    uint64_t now = now_ns();
    bool is_over = now >= worker->slice_end;
    bool goes_on = !is_over && worker->timed_since && !(fair_queue_kinds(queue) & QUEUED_HIGH) &&
                   !atomic_load_explicit(&queue->is_urgent, memory_order_relaxed);
    if (goes_on && worker_has_tasks(worker))
        return NULL;
    note_time(worker, now);
    if (is_over) {
        worker->slice_end = now + SLICE_NS;
        pool->ingress->poll(pool->ingress); /* a flow that is still in its ring has work too */
    }

    unsigned node = worker->cpu_slot->node;
    bool has_put_back = false;
    bool any_node = may_take_from_any_node(pool);
    lock_take(&queue->lock);
    struct task *task = goes_on ? fair_queue_take_of(queue, worker->flow, node) : NULL;
    if (!task && !fair_queue_has_others(queue, worker->flow)) {
        task = fair_queue_take(queue, QUEUED_HIGH, node, false);
    } else if (!task) {
        worker->timed_until = pool->executor.cores ? now + KEEP_TIMING_NS : 0;
        has_put_back = worker_has_tasks(worker);
        charge(worker);
        put_back(worker);
        if ((task = fair_queue_take(queue, QUEUED_ANY, node, any_node)))
            worker->flow = task->flow;
    }
    lock_drop(&queue->lock);
    if (has_put_back)
        pool_offer_work(pool);
    if (!task)
        slice_stop(worker);
    return task;
}
