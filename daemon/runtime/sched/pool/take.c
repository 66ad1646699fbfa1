#include "daemon/runtime/sched/pool/take.h"

enum {
    CHILD_WAIT_FACTOR = 16 /* fair steps that the oldest child waits, for each task in its deque */
};

/* The sources of tasks. Those below OWN_JOBS are the kinds of the fair queue. */
enum {
    OWN_JOBS = QUEUED_KINDS,
    OWN_CHILDREN,
    ABSENT, /* in a host: the deques of workers that have given their cores back */
    SOURCES,
};

/* Takes a shared task of those kinds, unless another flow waits. Then the time slices decide. */
static struct task *take_shared(struct worker *worker, unsigned kinds)
{
    struct fair_queue *queue = &worker->pool->queue;
    if (likely(!(fair_queue_kinds(queue) & kinds)))
        return NULL;
    lock_take(&queue->lock);
    struct task *task = fair_queue_has_others(queue, worker->flow)
                            ? NULL
                            : fair_queue_take(queue, kinds, worker->cpu_slot->node, false);
    lock_drop(&queue->lock);
    return task;
}

/* Whether a worker on that node is idle. If so, one is awake afterwards, or only naps. */
static bool leave_to_node(struct pool *pool, unsigned node)
{
    if (pool_wake_on_node(pool, node))
        return true;
    for (unsigned i = 0; i < pool->worker_count; i++)
        if (pool->workers[i].cpu_slot->node == node && atomic_load(&pool->workers[i].idle))
            return true;
    return false;
}

bool pool_may_take_from(const struct worker *worker, unsigned node)
{
    const struct cpu_slot *cpu_slot = worker->cpu_slot;
    if (node == cpu_slot->node)
        return true;
    return cpu_slot->lent ? cpu_slot->lent->node == node + 1 : !leave_to_node(worker->pool, node);
}

struct task *pool_take_for_busy_node(struct worker *worker)
{
    struct pool *pool = worker->pool;
    struct task *task = NULL;
    for (unsigned i = 0; !task && i < pool->node_count; i++) {
        unsigned node = (worker->rotation + i) % pool->node_count;
        if (!fair_queue_has_for_node(&pool->queue, node) || !pool_may_take_from(worker, node))
            continue;
        lock_take(&pool->queue.lock);
        task = fair_queue_take(&pool->queue, QUEUED_ON_NODE, node, false);
        lock_drop(&pool->queue.lock);
    }
    return slice_enter(worker, task);
}

OWN_PATH struct task *pool_admit(struct worker *worker, bool *admitted)
{
    struct ingress *ingress = worker->pool->ingress;
    *admitted = ingress->poll(ingress);
    struct task *task = *admitted ? pool_take_local(worker) : NULL;
    worker->last_batch_blocked = *admitted && !task;
    return task;
}

struct task *pool_take_background(struct worker *worker)
{
    struct task *task = take_shared(worker, QUEUED_LOW);
    return task ? task : take_shared(worker, QUEUED_YIELDED);
}

static bool source_has_task(struct worker *worker, unsigned source)
{
    if (source < QUEUED_KINDS)
        return fair_queue_kinds(&worker->pool->queue) & 1U << source;
    if (source == ABSENT)
        return atomic_load_explicit(&worker->pool->has_absent_tasks, memory_order_relaxed);
    return deque_length(source == OWN_JOBS ? &worker->jobs : &worker->children) > 0;
}

/*
 * Takes the newest child, or the oldest if that is overdue. Taking the oldest unfolds a tree of
 * jobs breadth first, so the more children there are, the longer it must have waited.
 */
static struct task *take_child(struct worker *worker)
{
    struct deque *children = &worker->children;
    int64_t top = atomic_load_explicit(&children->top, memory_order_relaxed);
    worker->oldest_waits = top == worker->oldest_child ? worker->oldest_waits + 1 : 0;
    worker->oldest_child = top;
    bool overdue = worker->oldest_waits > CHILD_WAIT_FACTOR * deque_length(children);
    return overdue ? deque_take(children) : deque_pop(children);
}

static struct task *take_from_absent(struct worker *worker)
{
    struct pool *pool = worker->pool;
    struct task *task = NULL;
    atomic_store(&pool->has_absent_tasks, false);
    for (unsigned i = 0; !task && i < pool->worker_count; i++) {
        struct worker *other = &pool->workers[(worker->rotation + i) % pool->worker_count];
        if (atomic_load(&other->absent) && !(task = deque_take(&other->jobs)))
            task = deque_take(&other->children);
    }
    if (task)
        atomic_store(&pool->has_absent_tasks, true);
    return slice_enter(worker, task);
}

static struct task *take_from_source(struct worker *worker, unsigned source)
{
    if (source == ABSENT)
        return take_from_absent(worker);
    if (1U << source == QUEUED_ON_NODE && !worker->timed_since)
        return pool_take_for_busy_node(worker);
    if (source < QUEUED_KINDS)
        return take_shared(worker, 1U << source);
    return source == OWN_JOBS ? deque_take(&worker->jobs) : take_child(worker);
}

OWN_PATH struct task *pool_take_passed_over(struct worker *worker)
{
    struct ingress *ingress = worker->pool->ingress;
    unsigned waiting = 0;
    for (unsigned source = 0; source < SOURCES; source++)
        waiting |= (unsigned)source_has_task(worker, source) << source;
    unsigned due = waiting & worker->had_tasks;
    worker->had_tasks = waiting;
    ingress->poll(ingress);

    struct task *task = NULL;
    for (unsigned i = 0; due && !task && i < SOURCES; i++) {
        unsigned source = ++worker->rotation % SOURCES;
        if (due & 1U << source)
            task = take_from_source(worker, source);
    }
    if (!task && (fair_queue_kinds(&worker->pool->queue) & QUEUED_HIGH) && worker->next)
        task = worker_take_next(worker);
    return worker_run_instead(worker, task);
}
