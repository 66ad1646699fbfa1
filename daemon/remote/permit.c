#include "daemon/remote/permit.h"

#include "daemon/base/clock.h"
#include "daemon/remote/host.h"
#include "daemon/remote/lending.h"
#include "daemon/remote/messages.h"
#include "daemon/remote/turn_wait.h"
#include "daemon/runtime/thread/context.h"
#include "daemon/workers/executors.h"

enum {
    LOOK_NS = 1000000,
    FIRST_WAIT_NS = 5000000, /* for a thread whose timer has just been started */
    SHORTEST_WAIT_NS = 2000000,
    LONGEST_DEBT_NS = 12000000, /* that other hosts' permits wait for */
    LONGEST_WAIT_NS = 50000000,
};

static bool has_blocking_steps(struct host *host)
{
    host_lock(host);
    const struct demand *demand = &host->loans.demands[SCHEDULER_BLOCKING];
    bool has_any = demand->lent + demand->queued_count > 0;
    host_unlock(host);
    return has_any;
}

/*
 * Waits while the thread's permit has that word. False if an urgent task has cut that short. A
 * thread of blocking kernels goes on with the next, so the end of its step ends no permit.
 */
static bool leave_core_idle(struct host *host, unsigned index, uint32_t word,
                            const _Atomic uint64_t *until, bool blocks)
{
    struct ingress *ingress = host->remote->ingress;
    bool polls = worker_threads_serves_default(host->remote->worker_threads);
    bool is_urgent = false;
    struct turn *turn = &host->memory->threads[index].permit;
    struct turn_wait wait;
    turn_wait_init(&wait, turn, NULL);
    for (uint64_t now, end; (now = now_ns()) < (end = atomic_load(until));) {
        turn_wait_until(&wait, MIN(end, now + LOOK_NS));
        is_urgent = worker_threads_needs_thread(true) == NEED_AT_ONCE;
        if (is_urgent || turn_await(turn, word, SIDE_WORKER, false, &wait.deadline) != word ||
            host_is_lost(host) || (blocks && !has_blocking_steps(host)))
            break;
        if (polls)
            ingress->poll(ingress);
    }
    cpu_slot_set_interrupt(NULL);
    return !is_urgent;
}

static struct cpu_slot *own_cpu_slot(const struct host *host)
{
    return &host->remote->worker_threads->cpu_slots[worker_index()];
}

/* `until` is 0 unless an urgent task has cut the wait short. */
static void let_go(struct host *host, unsigned index, uint64_t waited, uint64_t until)
{
    struct permit *permit = &host->loans.threads[index].permit;
    turn_pass(&host->memory->threads[index].permit, TURN_LENT, TURN_ALONE, SIDE_HOST);
    host_lock(host);
    permit->is_in_use = false;
    permit->waited = waited;
    permit->cpu_slot = until ? own_cpu_slot(host) : NULL;
    if (until) {
        permit->left_at = now_ns();
        atomic_store(&permit->cpu_slot->taken_until, permit->until = until);
    }
    host_unlock(host);
}

static void await_stop(struct host *host, unsigned index, uint64_t nanoseconds, bool blocks)
{
    uint64_t began = now_ns();
    _Atomic uint64_t end = began + nanoseconds;
    bool has_waited = leave_core_idle(host, index, TURN_LENT, &end, blocks);
    let_go(host, index, now_ns() - began,
           has_waited ? 0 : began + MIN(nanoseconds, LONGEST_DEBT_NS));
}

/* Blocking kernels may also use the processors that have no worker. */
static uint64_t length_of(const struct host *host, unsigned index, bool blocks)
{
    const struct worker_threads *worker_threads = host->remote->worker_threads;
    uint64_t computed = atomic_load(&host->memory->threads[index].computed_ns);
    uint64_t length = computed ? CLAMP(computed + computed / 4, SHORTEST_WAIT_NS, LONGEST_WAIT_NS)
                               : FIRST_WAIT_NS;
    unsigned processors =
        MAX(worker_threads->topology.processor_count, worker_threads->cpu_slot_count);
    return blocks ? length * worker_threads->cpu_slot_count / processors : length;
}

/* Or each urgent task would set one more thread running. That time is another's to pay for. */
static bool await_own_core(struct host *host, unsigned index)
{
    uint64_t began = now_ns();
    const _Atomic uint64_t *taken_until = &own_cpu_slot(host)->taken_until;
    if (began >= atomic_load(taken_until))
        return true;
    bool has_core = leave_core_idle(host, index, TURN_IDLE, taken_until, false);
    worker_threads_charge(-(int64_t)(now_ns() - began));
    return has_core;
}

static void grant(struct call_task *call)
{
    struct lent_thread *thread = container_of(call, struct lent_thread, permit.call);
    struct host *host = thread->permit.host;
    struct remote *remote = host->remote;
    unsigned index = (unsigned)(thread - host->loans.threads);
    struct host_thread *shared = &host->memory->threads[index];
    host_lock(host);
    bool blocks = thread->scheduler == SCHEDULER_BLOCKING;
    permits_charge(host, thread->scheduler);
    host_unlock(host);

    this_worker.is_busy = true;
    worker_report_completions();
    context_leave();
    atomic_store(&shared->permit_cpu, worker_threads_own_cpu(remote->worker_threads));
    if (await_own_core(host, index) &&
        turn_pass(&shared->permit, TURN_IDLE, TURN_LENT, SIDE_HOST) == TURN_IDLE)
        await_stop(host, index, length_of(host, index, blocks), blocks);
    else
        let_go(host, index, LONGEST_WAIT_NS, 0);
    lending_collect(host, true);
    host_unref(host);
    atomic_fetch_sub(&remote->loan_count, 1);
}

/* Returns for about how long the thread has run since its worker left it for an urgent task. */
static uint64_t free_core(struct permit *permit)
{
    struct cpu_slot *cpu_slot = g_steal_pointer(&permit->cpu_slot);
    if (!cpu_slot)
        return 0;
    atomic_compare_exchange_strong(&cpu_slot->taken_until, &(uint64_t){permit->until}, 0);
    return MIN(now_ns() - permit->left_at, FIRST_WAIT_NS);
}

void permit_note_return(struct host *host, unsigned index)
{
    struct lent_thread *thread = &host->loans.threads[index];
    host->loans.demands[thread->scheduler].unpaid += free_core(&thread->permit);
}

void permits_charge(struct host *host, unsigned scheduler)
{
    struct demand *demand = &host->loans.demands[scheduler];
    if (unlikely(demand->unpaid))
        worker_threads_charge((int64_t)demand->unpaid);
    demand->unpaid = 0;
}

void permit_queue_if_due(struct host *host, unsigned index)
{
    struct permit *permit = &host->loans.threads[index].permit;
    if (permit->is_in_use || atomic_load(&host->memory->threads[index].permit.word) != TURN_IDLE)
        return;
    uint64_t computed =
        MIN(atomic_load(&host->memory->threads[index].computed_ns), LONGEST_WAIT_NS);
    uint64_t estimate = free_core(permit);
    host->loans.demands[host->loans.threads[index].scheduler].unpaid +=
        computed ? computed - MIN(computed, permit->waited) : estimate;
    permit->is_in_use = true;
    permit->host = host_ref(host);
    permit->call = (struct call_task){permit->model, grant};
    permit->call.task.flow = loans_flow(host, permit->model.flow);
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
    turn_pass(&host->memory->threads[index].permit, TURN_ALONE, TURN_LENT, SIDE_HOST);
    return permit->is_in_use = true;
}

void permit_return(struct host *host, unsigned index, bool preempts)
{
    if (preempts)
        await_stop(host, index, FIRST_WAIT_NS, false);
    else
        let_go(host, index, LONGEST_WAIT_NS, 0);
}
