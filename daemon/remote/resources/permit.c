#include "daemon/remote/resources/permit.h"

#include "daemon/base/clock.h"
#include "daemon/workers/executors.h"

/*
 * If the thread's worker left it for an urgent task, marks that worker's core as free again and
 * returns for about how long the thread has run since. Otherwise returns 0.
 */
static uint64_t free_core(struct permit *permit)
{
    struct cpu_slot *cpu_slot = g_steal_pointer(&permit->cpu_slot);
    if (!cpu_slot)
        return 0;
    atomic_compare_exchange_strong(&cpu_slot->taken_until, &(uint64_t){permit->until}, 0);
    return MIN(now_ns() - permit->left_at, PERMIT_FIRST_NS);
}

void permit_note_return(struct host *host, unsigned index)
{
    struct lent_thread *thread = &host->loans.threads[index];
    host->loans.demands[thread->scheduler].uncharged_ns += free_core(&thread->permit);
}

void permits_charge(struct host *host, unsigned scheduler)
{
    struct demand *demand = &host->loans.demands[scheduler];
    if (unlikely(demand->uncharged_ns))
        worker_threads_charge((int64_t)demand->uncharged_ns);
    demand->uncharged_ns = 0;
}

void permit_queue_if_due(struct host *host, unsigned index)
{
    struct permit *permit = &host->loans.threads[index].permit;
    if (permit->is_in_use || atomic_load(&host->memory->threads[index].permit.word) != HANDOFF_IDLE)
        return;
    uint64_t computed =
        MIN(atomic_load(&host->memory->threads[index].computed_ns), PERMIT_LONGEST_NS);
    uint64_t estimate = free_core(permit);
    host->loans.demands[host->loans.threads[index].scheduler].uncharged_ns +=
        computed ? computed - MIN(computed, permit->waited) : estimate;
    permit->is_in_use = true;
    permit->host = host_ref(host);
    permit->call = (struct call_task){permit->loan_task, host->remote->run_permit};
    permit->call.task.flow = host_flow_to_charge(host, permit->loan_task.flow);
    struct placement *placement = &permit->call.task.placement;
    placement->scheduler = placement->executor;
    atomic_fetch_add(&host->remote->loan_count, 1);
    worker_threads_submit(host->remote->worker_threads, &permit->call.task,
                          host->loans.demands[placement->scheduler].generation, READY_SHARED);
}

bool permit_take(struct host *host, unsigned index)
{
    struct permit *permit = &host->loans.threads[index].permit;
    if (permit->is_in_use)
        return false;
    handoff_pass(&host->memory->threads[index].permit, HANDOFF_ALONE, HANDOFF_LENT, SIDE_HOST);
    return permit->is_in_use = true;
}
