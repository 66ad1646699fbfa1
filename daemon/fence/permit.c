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
    LONGEST_WAIT_NS = 12000000,
};

static bool has_blocking_steps(struct host *host)
{
    host_lock(host);
    const struct demand *demand = &host->loans.demands[SCHEDULER_BLOCKING];
    bool has_any = demand->lent + demand->queued_count > 0;
    host_unlock(host);
    return has_any;
}

/* A thread of blocking kernels goes on with the next, so the end of its step ends no permit. */
static void leave_core_idle(struct host *host, unsigned index, uint64_t nanoseconds, bool blocks)
{
    struct feed *feed = host->fence->feed;
    bool polls = crew_serves_default(host->fence->crew);
    struct turn *turn = &host->memory->threads[index].permit;
    struct turn_wait wait;
    turn_wait_init(&wait, turn, NULL);
    for (uint64_t now = now_ns(), end = now + nanoseconds; now < end; now = now_ns()) {
        turn_wait_until(&wait, MIN(end, now + LOOK_NS));
        if (crew_needs_thread(true) == NEED_AT_ONCE) {
            crew_charge(end - now); /* the thread goes on all the same */
            break;
        }
        if (turn_await(turn, TURN_LENT, SIDE_WORKER, false, &wait.deadline) != TURN_LENT ||
            host_is_lost(host) || (blocks && !has_blocking_steps(host)))
            break;
        if (polls)
            feed->poll(feed);
    }
    crew_set_interrupt(NULL);
}

static void let_go(struct host *host, unsigned index)
{
    turn_pass(&host->memory->threads[index].permit, TURN_LENT, TURN_ALONE, SIDE_HOST);
    host_lock(host);
    host->loans.threads[index].permit.is_in_use = false;
    host_unlock(host);
}

/* Blocking kernels may also use the processors that have no worker. */
static uint64_t length_of(const struct host *host, unsigned index, bool blocks)
{
    const struct crew *crew = host->fence->crew;
    uint64_t computed = atomic_load(&host->memory->threads[index].computed_ns);
    uint64_t length = CLAMP(computed + computed / 8, SHORTEST_WAIT_NS, LONGEST_WAIT_NS);
    unsigned processors = MAX(crew->topology.processor_count, crew->seat_count);
    return blocks ? length * crew->seat_count / processors : length;
}

static void grant(struct call_task *call)
{
    struct lent_thread *thread = container_of(call, struct lent_thread, permit.call);
    struct host *host = thread->permit.host;
    struct fence *fence = host->fence;
    unsigned index = (unsigned)(thread - host->loans.threads);
    host_lock(host);
    bool blocks = thread->scheduler == SCHEDULER_BLOCKING;
    host_unlock(host);

    this_worker.is_busy = true;
    worker_pause();
    context_leave();
    if (turn_pass(&host->memory->threads[index].permit, TURN_IDLE, TURN_LENT, SIDE_HOST) ==
        TURN_IDLE)
        leave_core_idle(host, index, length_of(host, index, blocks), blocks);
    let_go(host, index);
    lending_collect(host, true);
    host_unref(host);
    atomic_fetch_sub(&fence->loan_count, 1);
}

void permit_queue_if_due(struct host *host, unsigned index)
{
    struct permit *permit = &host->loans.threads[index].permit;
    if (permit->is_in_use || atomic_load(&host->memory->threads[index].permit.word) != TURN_IDLE)
        return;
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
        leave_core_idle(host, index, FIRST_WAIT_NS, false);
    let_go(host, index);
}
