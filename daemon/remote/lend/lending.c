#include "daemon/remote/lend/lending.h"

#include "daemon/base/clock.h"
#include "daemon/remote/forward/collect.h"
#include "daemon/remote/forward/forward.h"
#include "daemon/remote/host/control.h"
#include "daemon/remote/lend/handoff_wait.h"
#include "daemon/remote/lend/throttle.h"
#include "daemon/remote/resources/loan.h"
#include "daemon/remote/resources/permit.h"
#include "daemon/remote/resources/resources.h"
#include "daemon/runtime/thread/context.h"

#include <stdlib.h>

enum {
    TICK_NS = 1000000,
    URGENT_TICK_NS = 100000,
    QUIET_TICK_NS = 4000000,  /* while the host ends no job */
    STEP_TICK_NS = 250000000, /* of a loan for one step */
    POLLED_NS = 10000000,
    BRIEF_NS = 30000,
    TOP_UP_BATCHES = 32,
    TOP_UP_JOBS = WINDOW_JOBS / 2 - 64, /* so that two such and their last batches fit */
    TOP_UP_WAIT_NS = 50000,
};

/* A loan that is under way. */
struct lending {
    struct host *host;
    unsigned scheduler;
    uint64_t longest_tick;
    unsigned index;
    struct host_thread *shared;
    uint64_t began;
    bool has_refilled, may_yield;
    bool is_for_one_step;
};

static uint32_t records_out(struct host *host)
{
    host_lock(host);
    uint32_t out = host->window.out;
    host_unlock(host);
    return out;
}

static bool await_turn_to_refill(struct host *host)
{
    for (uint64_t deadline = 0; !lock_try(&host->loans.top_up_lock); cpu_relax()) {
        uint64_t now = now_ns();
        if (!deadline)
            deadline = records_out(host) > TOP_UP_JOBS * 3 / 2 ? now : now + TOP_UP_WAIT_NS;
        if (now >= deadline)
            return false;
    }
    return true;
}

/*
 * Admits jobs from the rings for as long as they go to this host, so that one switch serves many
 * jobs. Workers do so in turn, and show the host their records all at once. Each core then runs the
 * jobs that are in its own cache. Returns whether any job has gone to the host.
 */
static bool top_up(const struct lending *lending)
{
    struct host *host = lending->host;
    struct ingress *ingress = host->remote->ingress;
    if (scheduler_lender(lending->scheduler) != SCHEDULER_DEFAULT || host->is_single_threaded ||
        host->remote->executor->steps_singly || !await_turn_to_refill(host))
        return false;
    forward_hold_back(host);
    for (unsigned i = 0; i < TOP_UP_BATCHES && ingress->poll(ingress); i++) {
        uint32_t out = records_out(host);
        if (out >= 2 * TOP_UP_JOBS || forward_held_back() >= TOP_UP_JOBS || out < i)
            break;
    }
    bool has_any = forward_held_back() > 0;
    forward_hold_back(NULL);
    lock_drop(&host->loans.top_up_lock);
    return has_any;
}

/* Writes the terms of the loan, under the mutex. Returns false if the host has no thread for it. */
static bool begin(struct lending *lending, struct core_loan *loan)
{
    static _Thread_local uint64_t last_host;
    struct host *host = lending->host;
    int index = loans_begin(loan);
    if (index < 0)
        return false;
    bool is_for_one_step = host->loans.demands[lending->scheduler].is_for_one_step;
    bool waits_for_step = is_for_one_step && !loans_are_left_over(host, lending->scheduler);
    lending->longest_tick = waits_for_step ? STEP_TICK_NS : QUIET_TICK_NS;
    resources_tell_limits(host);
    if (!is_for_one_step)
        permits_charge(host, lending->scheduler);

    struct host_thread *shared = lending->shared = &host->memory->threads[index];
    lending->index = (unsigned)index;
    lending->began = host->loans.threads[index].stepped_at = now_ns();
    const struct worker_threads *worker_threads = host->remote->worker_threads;
    shared->cpu = worker_threads_own_cpu(worker_threads);
    shared->worker = worker_index();
    shared->scheduler = (uint8_t)lending->scheduler;
    shared->is_for_one_step = lending->is_for_one_step = is_for_one_step;
    shared->needs_permits =
        lending->scheduler == SCHEDULER_BLOCKING && !host->remote->executor->steps_singly;
    shared->node = loan->call.task.placement.node;
    shared->records_end = lending->has_refilled ? host->window.queued : 0;
    /* If another host's thread computes on this core, a yield would give it a whole time slice. */
    lending->may_yield =
        worker_index() >= worker_threads->cpu_slot_count ||
        lending->began >= atomic_load(&worker_threads->cpu_slots[worker_index()].taken_until);
    shared->is_shared = last_host != host->number;
    shared->may_yield = lending->may_yield;
    shared->declined = false;
    atomic_store_explicit(&shared->recall, 0, memory_order_relaxed);
    last_host = host->number;
    return true;
}

/*
 * Counts the thread's new steps as this worker's, under the mutex. Returns whether there were any.
 */
static bool count_steps(const struct lending *lending, uint64_t now)
{
    struct lent_thread *thread = &lending->host->loans.threads[lending->index];
    uint64_t steps = atomic_load_explicit(&lending->shared->step.count, memory_order_relaxed);
    uint64_t more = steps - thread->steps;
    thread->steps = steps;
    if (more > 0)
        thread->stepped_at = now;
    if (more < UINT32_MAX)
        atomic_fetch_add_explicit(&this_worker.step->count, more, memory_order_relaxed);
    return more > 0;
}

/* Returns whether the host has ended a job. */
static bool poll_host(const struct lending *lending)
{
    struct host *host = lending->host;
    bool has_ended_job = collect_at_tick(host);
    host_lock(host);
    loans_replenish(host);
    bool has_stepped = count_steps(lending, now_ns());
    host_unlock(host);
    if (host->is_single_threaded && lending->scheduler == SCHEDULER_DEFAULT)
        host->remote->ingress->poll(host->remote->ingress);
    else
        top_up(lending);
    worker_report_completions();
    /* A stray write may have hidden that the thread sleeps. */
    if (!has_stepped && !atomic_load(&lending->shared->step.job))
        shared_futex_wake(&lending->shared->handoff.word);
    return has_ended_job;
}

/* Goes on without the thread. Returns false if that has passed the core back meanwhile. */
static bool leave_thread(const struct lending *lending)
{
    struct host *host = lending->host;
    host_lock(host);
    struct handoff *handoff = &lending->shared->handoff;
    bool has_permit = permit_take(host, lending->index);
    bool has_left =
        handoff_pass(handoff, HANDOFF_LENT, HANDOFF_ALONE, SIDE_HOST) == HANDOFF_LENT ||
        handoff_pass(handoff, HANDOFF_CALLING, HANDOFF_ALONE, SIDE_HOST) == HANDOFF_CALLING;
    bool preempts = has_left && !lending->is_for_one_step;
    if (preempts)
        control_send(host, HOST_COMMAND(PREEMPT, .number = lending->index), false);
    if (has_left)
        loans_note_overstay(host, lending->index);
    host_unlock(host);
    if (has_permit)
        throttle_return_permit(host, lending->index, preempts);
    return has_left;
}

static uint64_t next_tick(const struct lending *lending, uint64_t tick, enum need need,
                          bool has_ended_job)
{
    struct ingress *ingress = lending->host->remote->ingress;
    if (need == NEED_AT_ONCE)
        return URGENT_TICK_NS;
    if (need || has_ended_job || (!lending->is_for_one_step && ingress->count_polled(ingress) > 0))
        return TICK_NS;
    return MIN(2 * tick, lending->longest_tick);
}

/* Waits for the core to come back. Returns false if the worker has gone on without it. */
static bool await_core(const struct lending *lending, struct handoff_wait *wait, bool brief,
                       enum need need)
{
    struct host *host = lending->host;
    struct handoff *handoff = &lending->shared->handoff;
    uint64_t tick = TICK_NS;
    for (bool recalled = need == NEED_AT_ONCE; !host_is_lost(host);) {
        uint32_t word = handoff_await(handoff, HANDOFF_LENT, SIDE_WORKER, brief, &wait->deadline);
        if (word == HANDOFF_IDLE)
            break;
        if (word == HANDOFF_CALLING) {
            collect_host(host);
            handoff_pass(handoff, HANDOFF_CALLING, HANDOFF_LENT, SIDE_HOST);
        } else if (word != HANDOFF_LENT) {
            host_reject(host);
        }
        brief = false;
        if (now_ns() < atomic_load(&wait->deadline))
            continue;

        bool has_ended_job = poll_host(lending);
        need = worker_threads_needs_thread(true);
        if (need && recalled && leave_thread(lending))
            return false;
        if (need)
            atomic_fetch_or(&lending->shared->recall, RECALL_SOON);
        recalled |= need != NEED_NONE;
        tick = next_tick(lending, tick, need, has_ended_job);
        handoff_wait_until(wait, now_ns() + tick);
    }
    return true;
}

/* A session that has just sent an urgent job is polled, and rings no doorbell for the next. */
static bool expects_urgent_job(const struct lending *lending)
{
    const struct executor *executor = lending->host->remote->executor;
    return lending->began <
           atomic_load_explicit(&executor->urgent_at, memory_order_relaxed) + POLLED_NS;
}

static void lend(const struct lending *lending)
{
    struct host *host = lending->host;
    struct lent_thread *thread = &host->loans.threads[lending->index];
    struct ingress *ingress = host->remote->ingress;
    worker_report_completions();
    context_leave();
    enum need need = worker_threads_needs_thread(false);
    lending->shared->is_contended = need || ingress->count_polled(ingress) > 1;
    lending->shared->is_brief = lending->shared->is_contended && expects_urgent_job(lending);
    if (need == NEED_AT_ONCE)
        atomic_fetch_or(&lending->shared->recall, RECALL_SOON);
    uint64_t steps = atomic_load(&lending->shared->step.count);
    uint64_t began = lending->began;
    struct handoff_wait wait;
    handoff_wait_init(&wait, &lending->shared->handoff, &lending->shared->recall);
    handoff_wait_until(&wait, began + (need == NEED_AT_ONCE ? URGENT_TICK_NS : TICK_NS));
    if (handoff_pass(&lending->shared->handoff, HANDOFF_IDLE, HANDOFF_LENT, SIDE_HOST) !=
        HANDOFF_IDLE)
        host_reject(host);
    bool is_back = await_core(lending, &wait, thread->was_brief && lending->may_yield, need);
    cpu_slot_set_interrupt(NULL);

    bool has_stepped = atomic_load(&lending->shared->step.count) != steps;
    if (is_back) {
        uint64_t now = now_ns();
        atomic_store_explicit(&host->memory->collected_at, now, memory_order_relaxed);
        atomic_store_explicit(&host->memory->collector, lending->index, memory_order_relaxed);
        host_lock(host);
        count_steps(lending, now);
        thread->was_brief = now - began < BRIEF_NS;
        loans_take_back(host, lending->index);
        host_unlock(host);
    }
    collect_after_loan(host, has_stepped);
}

void lending_run(struct call_task *call)
{
    struct core_loan *loan = container_of(call, struct core_loan, call);
    struct host *host = loan->host;
    struct remote *remote = host->remote;
    struct lending lending = {.host = host, .scheduler = loan->scheduler};
    this_worker.is_busy = true;
    lending.has_refilled = top_up(&lending);
    host_lock(host);
    bool has_begun = begin(&lending, loan);
    if (!has_begun)
        loans_check_idle(host);
    host_unlock(host);
    if (has_begun)
        lend(&lending);
    else
        defer_run();
    this_worker.is_busy = false;
    free(loan);
    host_unref(host);
    atomic_fetch_sub(&remote->loan_count, 1);
}
