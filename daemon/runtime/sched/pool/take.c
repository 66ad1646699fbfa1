#include "daemon/runtime/sched/pool/take.h"

enum {
    CHILD_PATIENCE = 16 /* fair steps that the oldest child waits, for each task in its deque */
};

/* The sources of tasks. Those below OWN_JOBS are the kinds of the fair queue. */
enum {
    OWN_JOBS = QUEUED_KINDS,
    OWN_CHILDREN,
    ABSENT, /* in a host: the deques of workers that have given their cores back */
    SOURCES,
};

/* One of those kinds, unless another flow waits. Then the time slices decide. */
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
    if (idle_wake_on(pool, node))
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

struct task *pool_take_stranded(struct worker *worker)
{
    struct pool *pool = worker->pool;
    struct task *task = NULL;
    for (unsigned i = 0; !task && i < pool->node_count; i++) {
        unsigned node = (worker->turn + i) % pool->node_count;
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
    struct task *task = *admitted ? pool_take_urgent(worker) : NULL;
    worker->fruitless = *admitted && !task;
    return task;
}

struct task *pool_take_patient(struct worker *worker)
{
    struct task *task = take_shared(worker, QUEUED_LOW);
    return task ? task : take_shared(worker, QUEUED_YIELDED);
}

static bool source_has_job(struct worker *worker, unsigned source)
{
    if (source < QUEUED_KINDS)
        return fair_queue_kinds(&worker->pool->queue) & 1U << source;
    if (source == ABSENT)
        return atomic_load_explicit(&worker->pool->has_absent_tasks, memory_order_relaxed);
    return deque_length(source == OWN_JOBS ? &worker->jobs : &worker->children) > 0;
}

/* Taking the oldest unfolds a tree of jobs breadth first, so it is rarer the more there are. */
static struct task *take_child(struct worker *worker)
{
    struct deque *children = &worker->children;
    int64_t top = atomic_load_explicit(&children->top, memory_order_relaxed);
    worker->oldest_waits = top == worker->oldest_child ? worker->oldest_waits + 1 : 0;
    worker->oldest_child = top;
    bool overdue = worker->oldest_waits > CHILD_PATIENCE * deque_length(children);
    return overdue ? deque_take(children) : deque_pop(children);
}

static struct task *take_from_absent(struct worker *worker)
{
    struct pool *pool = worker->pool;
    struct task *task = NULL;
    atomic_store(&pool->has_absent_tasks, false);
    for (unsigned i = 0; !task && i < pool->worker_count; i++) {
        struct worker *other = &pool->workers[(worker->turn + i) % pool->worker_count];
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
        return pool_take_stranded(worker);
    if (source < QUEUED_KINDS)
        return take_shared(worker, 1U << source);
    return source == OWN_JOBS ? deque_take(&worker->jobs) : take_child(worker);
}

/* So that nothing starves: a job from one of the sources that have had one for a whole period. */
OWN_PATH struct task *take_neglected(struct worker *worker)
{
    struct ingress *ingress = worker->pool->ingress;
    unsigned waiting = 0;
    for (unsigned source = 0; source < SOURCES; source++)
        waiting |= (unsigned)source_has_job(worker, source) << source;
    unsigned due = waiting & worker->neglected;
    worker->neglected = waiting;
    ingress->poll(ingress);

    struct task *task = NULL;
    for (unsigned i = 0; due && !task && i < SOURCES; i++) {
        unsigned source = ++worker->turn % SOURCES;
        if (due & 1U << source)
            task = take_from_source(worker, source);
    }
    if (!task && (fair_queue_kinds(&worker->pool->queue) & QUEUED_HIGH) && worker->next)
        task = take_next(worker);
    return run_instead(worker, task);
}
