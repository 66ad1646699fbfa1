#include "daemon/remote/lend/throttle.h"

#include "daemon/base/clock.h"
#include "daemon/remote/forward/collect.h"
#include "daemon/remote/lend/handoff_wait.h"
#include "daemon/remote/resources/permit.h"
#include "daemon/runtime/thread/context.h"

enum {
    POLL_NS = 1000000,
    SHORTEST_WAIT_NS = 2000000,
    LONGEST_TAKEN_NS = 12000000, /* for which other permits wait for a core */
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
 * Waits while the thread's permit has that word. Returns false if an urgent task has cut the wait
 * short. A thread that `blocks` keeps its permit from one step to the next, so the wait also ends
 * when the host has no blocking step left.
 */
static bool leave_core_idle(struct host *host, unsigned index, uint32_t word,
                            const _Atomic uint64_t *until, bool blocks)
{
    struct ingress *ingress = host->remote->ingress;
    bool polls = worker_threads_serves_default(host->remote->worker_threads);
    bool is_urgent = false;
    struct handoff *handoff = &host->memory->threads[index].permit;
    struct handoff_wait wait;
    handoff_wait_init(&wait, handoff, NULL);
    for (uint64_t now, end; (now = now_ns()) < (end = atomic_load(until));) {
        handoff_wait_until(&wait, MIN(end, now + POLL_NS));
        is_urgent = worker_threads_needs_thread(true) == NEED_AT_ONCE;
        if (is_urgent || handoff_await(handoff, word, SIDE_WORKER, false, &wait.deadline) != word ||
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
static void release_permit(struct host *host, unsigned index, uint64_t waited, uint64_t until)
{
    struct permit *permit = &host->loans.threads[index].permit;
    handoff_pass(&host->memory->threads[index].permit, HANDOFF_LENT, HANDOFF_ALONE, SIDE_HOST);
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
    bool has_waited = leave_core_idle(host, index, HANDOFF_LENT, &end, blocks);
    release_permit(host, index, now_ns() - began,
                   has_waited ? 0 : began + MIN(nanoseconds, LONGEST_TAKEN_NS));
}

/*
 * Returns how long a permit lasts. It is shorter for blocking kernels, which may also use the
 * processors that have no worker.
 */
static uint64_t length_of(const struct host *host, unsigned index, bool blocks)
{
    const struct worker_threads *worker_threads = host->remote->worker_threads;
    uint64_t computed = atomic_load(&host->memory->threads[index].computed_ns);
    uint64_t length = computed ? CLAMP(computed + computed / 4, SHORTEST_WAIT_NS, PERMIT_LONGEST_NS)
                               : PERMIT_FIRST_NS;
    unsigned processors =
        MAX(worker_threads->topology.processor_count, worker_threads->cpu_slot_count);
    return blocks ? length * worker_threads->cpu_slot_count / processors : length;
}

/*
 * Waits while a thread whose permit was cut short still computes on this core. Otherwise each
 * urgent task would set one more thread running. The wait is not charged to this permit's flow.
 * Returns false if an urgent task has cut it short.
 */
static bool await_own_core(struct host *host, unsigned index)
{
    uint64_t began = now_ns();
    const _Atomic uint64_t *taken_until = &own_cpu_slot(host)->taken_until;
    if (began >= atomic_load(taken_until))
        return true;
    bool has_core = leave_core_idle(host, index, HANDOFF_IDLE, taken_until, false);
    worker_threads_charge(-(int64_t)(now_ns() - began));
    return has_core;
}

void throttle_run_permit(struct call_task *call)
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
        handoff_pass(&shared->permit, HANDOFF_IDLE, HANDOFF_LENT, SIDE_HOST) == HANDOFF_IDLE)
        await_stop(host, index, length_of(host, index, blocks), blocks);
    else
        release_permit(host, index, PERMIT_LONGEST_NS, 0);
    collect_after_loan(host, true);
    host_unref(host);
    atomic_fetch_sub(&remote->loan_count, 1);
}

void throttle_return_permit(struct host *host, unsigned index, bool preempts)
{
    if (preempts)
        await_stop(host, index, PERMIT_FIRST_NS, false);
    else
        release_permit(host, index, PERMIT_LONGEST_NS, 0);
}
