#include "daemon/fence/permit.h"

#include "daemon/core/clock.h"
#include "daemon/fence/host.h"
#include "daemon/fence/lending.h"
#include "daemon/fence/messages.h"
#include "daemon/fence/turn_wait.h"
#include "daemon/sched/context.h"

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
    struct feed *feed = host->fence->feed;
    bool polls = crew_serves_default(host->fence->crew);
    bool is_urgent = false;
    struct turn *turn = &host->memory->threads[index].permit;
    struct turn_wait wait;
    turn_wait_init(&wait, turn, NULL);
    for (uint64_t now, end; (now = now_ns()) < (end = atomic_load(until));) {
        turn_wait_until(&wait, MIN(end, now + LOOK_NS));
        is_urgent = crew_needs_thread(true) == NEED_AT_ONCE;
        if (is_urgent || turn_await(turn, word, SIDE_WORKER, false, &wait.deadline) != word ||
            host_is_lost(host) || (blocks && !has_blocking_steps(host)))
            break;
        if (polls)
            feed->poll(feed);
    }
    crew_set_interrupt(NULL);
    return !is_urgent;
}

static struct seat *own_seat(const struct host *host)
{
    return &host->fence->crew->seats[worker_index()];
}

/* `until` is 0 unless an urgent task has cut the wait short. */
static void let_go(struct host *host, unsigned index, uint64_t waited, uint64_t until)
{
    struct permit *permit = &host->loans.threads[index].permit;
    turn_pass(&host->memory->threads[index].permit, TURN_LENT, TURN_ALONE, SIDE_HOST);
    host_lock(host);
    permit->is_in_use = false;
    permit->waited = waited;
    permit->seat = until ? own_seat(host) : NULL;
    if (until) {
        permit->left_at = now_ns();
        atomic_store(&permit->seat->taken_until, permit->until = until);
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
    const struct crew *crew = host->fence->crew;
    uint64_t computed = atomic_load(&host->memory->threads[index].computed_ns);
    uint64_t length = computed ? CLAMP(computed + computed / 4, SHORTEST_WAIT_NS, LONGEST_WAIT_NS)
                               : FIRST_WAIT_NS;
    unsigned processors = MAX(crew->topology.processor_count, crew->seat_count);
    return blocks ? length * crew->seat_count / processors : length;
}

/* Or each urgent task would set one more thread running. That time is another's to pay for. */
static bool await_own_core(struct host *host, unsigned index)
{
    uint64_t began = now_ns();
    const _Atomic uint64_t *taken_until = &own_seat(host)->taken_until;
    if (began >= atomic_load(taken_until))
        return true;
    bool has_core = leave_core_idle(host, index, TURN_IDLE, taken_until, false);
    crew_charge(-(int64_t)(now_ns() - began));
    return has_core;
}

static void grant(struct call_task *call)
{
    struct lent_thread *thread = container_of(call, struct lent_thread, permit.call);
    struct host *host = thread->permit.host;
    struct fence *fence = host->fence;
    unsigned index = (unsigned)(thread - host->loans.threads);
    struct host_thread *shared = &host->memory->threads[index];
    host_lock(host);
    bool blocks = thread->scheduler == SCHEDULER_BLOCKING;
    permits_charge(host, thread->scheduler);
    host_unlock(host);

    this_worker.is_busy = true;
    worker_pause();
    context_leave();
    atomic_store(&shared->permit_cpu, crew_own_cpu(fence->crew));
    if (await_own_core(host, index) &&
        turn_pass(&shared->permit, TURN_IDLE, TURN_LENT, SIDE_HOST) == TURN_IDLE)
        await_stop(host, index, length_of(host, index, blocks), blocks);
    else
        let_go(host, index, LONGEST_WAIT_NS, 0);
    lending_collect(host, true);
    host_unref(host);
    atomic_fetch_sub(&fence->loan_count, 1);
}

/* Returns for about how long the thread has run since its worker left it for an urgent task. */
static uint64_t free_core(struct permit *permit)
{
    struct seat *seat = g_steal_pointer(&permit->seat);
    if (!seat)
        return 0;
    atomic_compare_exchange_strong(&seat->taken_until, &(uint64_t){permit->until}, 0);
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
        crew_charge((int64_t)demand->unpaid);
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
    struct place *place = &permit->call.task.place;
    place->scheduler = place->executor;
    atomic_fetch_add(&host->fence->loan_count, 1);
    crew_submit(host->fence->crew, &permit->call.task,
                host->loans.demands[place->scheduler].generation, READY_SHARED);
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
