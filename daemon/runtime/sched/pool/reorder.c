/*
 * Neither a deque nor the fair queue can take a task out of the middle, so all of the flow's tasks
 * come out and go back. Workers go on meanwhile, and the lock is taken for one task at a time.
 */
#include "daemon/runtime/sched/pool/reorder.h"

#include "daemon/runtime/sched/pool/wake.h"

static void put_back(struct pool *pool, struct task *task)
{
    lock_take(&pool->queue.lock);
    fair_queue_put_back(&pool->queue, task);
    lock_drop(&pool->queue.lock);
    pool_offer_work(pool);
}

/* Children must go back oldest first, and the rest in their order. */
static void keep_unless_high(struct pool *pool, struct task_list *kept, struct task *task,
                             bool is_older)
{
    if (task_priority(task) == PHL_PRIORITY_HIGH)
        put_back(pool, task);
    else if (task->kind == TASK_CHILD && is_older)
        task_list_push(kept, task);
    else
        task_list_append(kept, task);
}

/* All tasks in a deque are of one flow, so this stops at the first of another. */
static void empty_deque(struct pool *pool, struct deque *deque, uint16_t flow,
                        struct task_list *kept)
{
    struct task *task;
    for (int64_t left = deque_length(deque); left > 0 && (task = deque_take(deque)); left--) {
        if (task->flow != flow) {
            put_back(pool, task);
            return;
        }
        keep_unless_high(pool, kept, task, false);
    }
}

void pool_reorder(struct executor *executor, uint16_t flow)
{
    struct pool *pool = container_of(executor, struct pool, executor);
    struct fair_queue *queue = &pool->queue;
    struct task_list kept = {0};
    struct task *task;
    for (unsigned i = 0; i < pool->worker_count; i++) {
        empty_deque(pool, &pool->workers[i].children, flow, &kept);
        empty_deque(pool, &pool->workers[i].jobs, flow, &kept);
    }
    lock_take(&queue->lock);
    for (size_t left = fair_queue_count_below_high(queue, flow);
         left > 0 && (task = fair_queue_take_below_high(queue, flow)); left--) {
        lock_drop(&queue->lock);
        keep_unless_high(pool, &kept, task, true);
        lock_take(&queue->lock);
    }
    lock_drop(&queue->lock);
    while ((task = task_list_take(&kept)))
        put_back(pool, task);
}
