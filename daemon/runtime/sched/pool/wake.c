#include "daemon/runtime/sched/pool/wake.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

static void futex_wake(_Atomic uint32_t *word)
{
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, 1);
}

/*
 * Whoever changes a sleeper's word counts it as searching again, and only afterwards. A count that
 * is too low for a moment costs a needless wake-up, but one that is too high would lose one.
 */
bool pool_mark_awake(struct worker *worker, uint32_t from)
{
    struct pool *pool = worker->pool;
    if (atomic_load(&worker->sleep) != from ||
        !atomic_compare_exchange_strong(&worker->sleep, &from, AWAKE))
        return false;
    atomic_fetch_add(&pool->searching, 1);
    if (from == WAKEABLE)
        atomic_fetch_sub(&pool->wakeable, 1);
    return true;
}

unsigned pool_worker_here(const struct pool *pool)
{
    unsigned index = 0;
    int cpu = sched_getcpu();
    while (index < pool->worker_count && pool->workers[index].cpu_slot->cpu != cpu)
        index++;
    return index < pool->worker_count ? index : 0;
}

COLD_PATH void pool_wake_one(struct pool *pool)
{
    if (pool->executor.cores) {
        /* If the task has been taken meanwhile, another may have come while nobody could ask. */
        while (atomic_exchange(&pool->wakeable, 0) && !pool_send_core_requests(pool)) {
            atomic_store(&pool->wakeable, 1);
            if (!pool_has_task(pool))
                break;
        }
        return;
    }
    unsigned count = pool->worker_count;
    unsigned first = pool_worker_here(pool);
    for (unsigned i = 0; i < count; i++) {
        struct worker *worker = &pool->workers[(first + i) % count];
        if (pool_mark_awake(worker, WAKEABLE)) {
            futex_wake(&worker->sleep);
            return;
        }
    }
}

void pool_wake_worker(struct worker *worker)
{
    if (pool_mark_awake(worker, WAKEABLE))
        futex_wake(&worker->sleep);
}

bool pool_wake_on_node(struct pool *pool, unsigned node)
{
    for (unsigned i = 0; i < pool->worker_count; i++) {
        struct worker *worker = &pool->workers[i];
        if (worker->cpu_slot->node == node && pool_mark_awake(worker, WAKEABLE)) {
            futex_wake(&worker->sleep);
            return true;
        }
    }
    return false;
}

bool pool_has_shared_task(struct pool *pool)
{
    return fair_queue_kinds(&pool->queue) != 0;
}

bool pool_has_task_in_deque(struct pool *pool)
{
    for (unsigned i = 0; i < pool->worker_count; i++)
        if (deque_length(&pool->workers[i].children) > 0 ||
            deque_length(&pool->workers[i].jobs) > 0)
            return true;
    return false;
}

bool pool_has_task(struct pool *pool)
{
    return pool_has_shared_task(pool) || pool_has_task_in_deque(pool);
}

bool pool_send_core_requests(struct pool *pool)
{
    struct core_source *cores = pool->executor.cores;
    struct core_request request = {.count = 1};
    bool asked = false;
    for (unsigned node = 0; node < pool->node_count; node++) {
        if (fair_queue_has_for_node(&pool->queue, node)) {
            cores->ask(cores, (struct core_request){.count = 1, .node = (uint8_t)(node + 1)});
            asked = true;
        }
    }
    unsigned kinds = fair_queue_kinds(&pool->queue);
    int64_t waiting = (kinds & QUEUED_NORMAL) != 0;
    for (unsigned i = 0; i < pool->worker_count; i++) {
        struct worker *worker = &pool->workers[i];
        int64_t length = deque_length(&worker->children) + deque_length(&worker->jobs);
        if (length > 0 && pool->node_count > 0)
            request.node = (uint8_t)(worker->cpu_slot->node + 1);
        waiting += length > 0 ? length : 0;
    }
    if (kinds & QUEUED_HIGH)
        request.priority = PHL_PRIORITY_HIGH;
    else if (waiting > 0)
        request.count = (uint16_t)(waiting < pool->worker_count ? waiting : pool->worker_count);
    else if (kinds & QUEUED_LOW)
        request.priority = PHL_PRIORITY_LOW;
    else if (kinds & QUEUED_YIELDED)
        request.yielded = true;
    else
        return asked;
    cores->ask(cores, request);
    return true;
}

COLD_PATH void pool_interrupt_one(struct pool *pool)
{
    if (pool->executor.cores || atomic_load(&pool->searching) > 0 ||
        atomic_load(&pool->wakeable) > 0)
        return;
    unsigned first = pool_worker_here(pool);
    struct work *interrupt = NULL;
    for (unsigned i = 0; !interrupt && i < pool->worker_count; i++) {
        struct worker *worker = &pool->workers[(first + i) % pool->worker_count];
        lock_take(&worker->interrupt_lock);
        if ((interrupt = g_steal_pointer(&worker->interrupt)))
            interrupt->run(interrupt);
        lock_drop(&worker->interrupt_lock);
    }
}
