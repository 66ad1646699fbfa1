#include "daemon/runtime/sched/pool/ready.h"

#include "daemon/base/clock.h"
#include "daemon/runtime/sched/pool/slice.h"
#include "daemon/runtime/sched/pool/wake.h"

_Thread_local struct worker *own_worker;

OWN_PATH static void push_shared(struct pool *pool, struct task *task, bool has_yielded)
{
    lock_take(&pool->queue.lock);
    bool is_urgent = fair_queue_add(&pool->queue, task, has_yielded);
    lock_drop(&pool->queue.lock);
    if (is_urgent && !pool->executor.cores)
        atomic_store_explicit(&pool->executor.urgent_at, now_ns(), memory_order_relaxed);
    if (is_urgent && (!own_worker || own_worker->pool != pool))
        pool_interrupt_one(pool);
}

/* Queues a task for the NUMA node that it prefers. Returns false if this worker is on that. */
COLD_PATH static bool send_to_node(struct pool *pool, struct task *task)
{
    unsigned node = task->placement.node - 1U;
    if (pool->node_count == 0 ||
        (own_worker && own_worker->pool == pool && own_worker->cpu_slot->node == node))
        return false;
    push_shared(pool, task, false);
    struct core_source *cores = pool->executor.cores;
    if (cores)
        cores->ask(cores, (struct core_request){.count = 1, .node = (uint8_t)(node + 1)});
    else if (!pool_wake_on_node(pool, node))
        pool_offer_work(pool);
    return true;
}

void worker_push(struct worker *worker, struct task *task)
{
    debug_assert(worker == own_worker && task->flow == worker->flow);
    if (!deque_push(task->kind == TASK_CHILD ? &worker->children : &worker->jobs, task))
        push_shared(worker->pool, task, false);
}

/* Whether the worker may keep the task. One with nothing else to do changes its flow for it. */
static bool may_keep(struct worker *worker, struct task *task, enum readiness readiness)
{
    if (task->flow != worker->flow && readiness == READY_NEXT && !worker_has_tasks(worker) &&
        !fair_queue_kinds(&worker->pool->queue))
        slice_enter(worker, task);
    return task->flow == worker->flow && readiness != READY_SHARED;
}

OWN_PATH static void ready_elsewhere(struct pool *pool, struct task *task, enum readiness readiness)
{
    struct worker *worker = own_worker;
    bool is_plain = readiness != READY_YIELDED && task_priority(task) == PHL_PRIORITY_NORMAL;
    if (is_plain && task->placement.node && send_to_node(pool, task))
        return;
    if (!is_plain || !worker || worker->pool != pool || !may_keep(worker, task, readiness))
        push_shared(pool, task, readiness == READY_YIELDED);
    else if (readiness == READY_NEXT && !worker->next) {
        worker->next = task;
        return;
    } else
        worker_push(worker, task);
    pool_offer_work(pool);
}

HOT_PATH void pool_ready(struct scheduler *scheduler, struct task *task, enum readiness readiness)
{
    struct pool *pool = container_of(scheduler, struct pool, executor.scheduler);
    struct worker *worker = own_worker;
    /* GCC would merge two tests into one wide load, which has to wait for the narrow stores. */
    int preferences = task_priority(task) | task->placement.node;
    if (likely(worker && worker->pool == pool && !preferences && task->flow == worker->flow)) {
        if (readiness == READY_NOW &&
            likely(task->kind == TASK_CHILD && deque_push(&worker->children, task))) {
            pool_offer_work(pool);
            return;
        }
        if (readiness == READY_NEXT && !worker->next) {
            worker->next = task;
            return;
        }
    }
    ready_elsewhere(pool, task, readiness);
}
