#include "daemon/fence/loan.h"

#include "daemon/core/clock.h"
#include "daemon/fence/forward.h"
#include "daemon/fence/host.h"
#include "daemon/fence/messages.h"
#include "daemon/sched/thread.h"

#include <stdlib.h>

enum {
    TICK_NS = 1000000,
    QUIET_TICK_NS = 4000000,  /* while the host ends no job */
    STEP_TICK_NS = 250000000, /* of a loan for one step */
    RETRY_NS = 500000,
    BRIEF_NS = 30000,
    QUEUED_MAX = 1 << 16,
    TOP_UP_BATCHES = 32,
    TOP_UP_JOBS = WINDOW_JOBS / 2 - 64, /* so that two such and their last batches fit */
    TOP_UP_WAIT_NS = 50000,
};

struct core_loan {
    struct call_task call;
    struct host *host;
    struct executor *executor; /* which it keeps; NULL for the blocking threads */
    bool yielded;
    LIST_ENTRY(core_loan) link;
};

/* This worker has just taken its core back for other tasks, which must now go first. */
static _Thread_local bool gives_way;

static bool is_for_one_step(const struct executor *executor)
{
    return !executor || executor->steps_singly;
}

/* Queueing */

static void run_loan(struct call_task *call);

static void queue_loan(struct host *host, unsigned scheduler, struct core_request request)
{
    struct demand *demand = &host->loans.demands[scheduler];
    struct core_loan *loan = demand->queued_count < QUEUED_MAX ? malloc(sizeof *loan) : NULL;
    if (!loan) {
        demand->owed += demand->owed < UINT32_MAX;
        host->loans.are_owed = true;
        if (demand->queued_count + demand->lent == 0)
            host_end_process(host); /* no loan would ever follow, and its jobs would hang */
        return;
    }
    bool blocks = scheduler == SCHEDULER_BLOCKING;
    *loan = (struct core_loan){
        .call = {{.owner = &host->loans.owner,
                  .place = {blocks ? SCHEDULER_DEFAULT : (uint8_t)scheduler, (uint8_t)scheduler,
                            request.node, false},
                  .priority = request.priority,
                  .kind = TASK_CALL},
                 run_loan},
        .host = host_ref(host),
        .executor = blocks ? NULL : crew_hold(host->fence->crew, scheduler),
        .yielded = request.yielded,
    };
    LIST_INSERT_HEAD(&demand->queued, loan, link);
    demand->queued_count++;
    atomic_fetch_add(&host->fence->loan_count, 1);
    enum readiness readiness = request.yielded       ? READY_YIELDED
                               : gives_way           ? READY_SHARED
                               : this_worker.is_busy ? READY_NOW
                                                     : READY_NEXT;
    schedulers[scheduler]->ready(schedulers[scheduler], &loan->call.task, readiness);
}

/* How many more cores the host may be lent or promised. */
static int room_of(const struct host *host, unsigned scheduler)
{
    const struct demand *demand = &host->loans.demands[scheduler];
    int workers = (int)host->fence->crew->posts[scheduler].workers;
    if (demand->retry_at && workers > demand->overstaying + 1)
        workers = demand->overstaying + 1;
    return workers - demand->lent - (int)demand->queued_count;
}

static void recall_all(struct host *host, unsigned scheduler)
{
    for (unsigned i = 0; i < host->thread_count; i++)
        if (host->loans.threads[i].state == THREAD_LENT &&
            host->loans.threads[i].scheduler == scheduler)
            atomic_fetch_or(&host->memory->threads[i].recall, RECALL_SOON);
}

/* A pool's request says how many should be on their way, and does not add to earlier ones. */
static int shortfall(struct host *host, unsigned scheduler, struct core_request request)
{
    const struct demand *demand = &host->loans.demands[scheduler];
    const struct core_loan *loan;
    int alike = 0;
    LIST_FOREACH (loan, &demand->queued, link)
        alike += loan->call.task.priority == request.priority &&
                 loan->call.task.place.node == request.node && loan->yielded == request.yielded;
    int room = room_of(host, scheduler);
    int count = request.count - alike < room ? request.count - alike : room;
    bool is_special = demand->queued_count > 0 || request.priority == PHL_PRIORITY_HIGH;
    return count <= 0 && alike == 0 && is_special ? 1 : count;
}

void loans_want(struct host *host, unsigned scheduler, struct core_request request)
{
    struct crew *crew = host->fence->crew;
    bool blocks = scheduler == SCHEDULER_BLOCKING;
    if (host_is_lost(host) || !host->fence->executor ||
        host->window.out + !TAILQ_EMPTY(&host->window.waiting) == 0)
        return;
    struct executor *executor = blocks ? NULL : crew_hold(crew, scheduler);
    if (!blocks && !executor)
        return;
    request.priority = (int8_t)((request.priority > 0) - (request.priority < 0));
    request.node = request.node <= crew->topology.node_count && crew->topology.node_count > 1
                       ? request.node
                       : 0;
    int count = is_for_one_step(executor) ? request.count : shortfall(host, scheduler, request);
    if (request.priority == PHL_PRIORITY_HIGH && !is_for_one_step(executor))
        recall_all(host, scheduler);
    while (count-- > 0)
        queue_loan(host, scheduler, request);
    if (executor)
        crew_release(crew, scheduler);
}

static struct demand *demand_of(struct host *host, unsigned scheduler)
{
    if (scheduler >= host->loans.schedulers_used)
        host->loans.schedulers_used = scheduler + 1;
    return &host->loans.demands[scheduler];
}

/* Another loan for that node would then go to a worker elsewhere, which might be the faster. */
static bool has_thread_looking_on(struct host *host, unsigned scheduler, unsigned node)
{
    const struct crew *crew = host->fence->crew;
    for (unsigned i = 0; node > 0 && i < crew->seat_count; i++) {
        const struct lent_thread *thread = &host->loans.threads[i];
        const struct step_status *step = &host->memory->threads[i].step;
        if (thread->state == THREAD_LENT && thread->scheduler == scheduler &&
            crew->seats[i].node == node - 1 && !atomic_load(&step->job) &&
            atomic_load(&step->count) == thread->steps)
            return true;
    }
    return false;
}

void loans_asked_for(struct host *host, unsigned scheduler, struct core_request request)
{
    struct demand *demand = demand_of(host, scheduler);
    request.count = (uint16_t)MIN(request.count, host->fence->crew->seat_count);
    request.yielded = request.yielded > 0;
    bool is_put_off = has_thread_looking_on(host, scheduler, request.node);
    if (!is_put_off)
        loans_want(host, scheduler, request);
    /* A thread that still counts as lent may have had its last look already. */
    if (is_put_off || demand->queued_count == 0)
        demand->unmet = request;
}

void loans_note_record(struct host *host, const struct job *job)
{
    struct demand *demand = demand_of(host, scheduler_in_host(job));
    demand->records_node = job->task.place.node;
    demand->records_end = host->window.queued;
    demand->has_records = true;
}

static void want_one(struct host *host, unsigned scheduler)
{
    loans_want(host, scheduler, (struct core_request){.count = 1});
}

void loans_want_for_command(struct host *host, struct job *job)
{
    if (host->fence->crew->posts[job->task.place.executor].executor->steps_singly)
        want_one(host, job->task.place.executor);
}

static void pay_what_is_owed(struct host *host)
{
    host->loans.are_owed = false;
    for (unsigned i = 0; i < SCHEDULERS; i++) {
        struct demand *demand = &host->loans.demands[i];
        uint32_t count = demand->owed < UINT8_MAX ? demand->owed : UINT8_MAX;
        demand->owed -= count;
        host->loans.are_owed |= demand->owed > 0;
        if (count > 0)
            loans_want(host, i, (struct core_request){.count = (uint16_t)count});
    }
}

/* Threads */

static void stop_counting(struct host *host, const struct lent_thread *thread)
{
    struct demand *demand = &host->loans.demands[thread->scheduler];
    demand->lent -= !thread->is_displaced;
    demand->overstaying -= !thread->is_displaced && thread->state == THREAD_OVERSTAYS;
}

/* Sequentially consistent: the host sees that there is room, or its request is collected next. */
static void tell_if_all_lent(struct host *host, unsigned scheduler, bool is_all_lent)
{
    atomic_bool *told = &host->memory->executors[scheduler].is_all_lent;
    if (atomic_load_explicit(told, memory_order_relaxed) != is_all_lent)
        atomic_store(told, is_all_lent);
}

static void take_back(struct host *host, unsigned index)
{
    struct lent_thread *thread = &host->loans.threads[index];
    tell_if_all_lent(host, thread->scheduler, false);
    stop_counting(host, thread);
    thread->is_displaced = false;
    thread->state = THREAD_FREE;
    if (*(volatile uint8_t *)&host->memory->threads[index].declined)
        demand_of(host, thread->scheduler)->retry_at = now_ns() + RETRY_NS;
    else if (!atomic_load(&host->memory->threads[index].recall))
        host->loans.has_run_out = true;
    host->loans.has_returns = true;
}

bool loans_note_returns(struct host *host)
{
    for (unsigned i = 0; i < host->thread_count; i++) {
        if (host->loans.threads[i].state != THREAD_OVERSTAYS)
            continue;
        uint32_t turn = atomic_load(&host->memory->threads[i].turn.word);
        if (turn == TURN_IDLE)
            take_back(host, i);
        else if (turn != TURN_ALONE)
            return false;
    }
    return true;
}

static void retry_if_due(struct host *host, unsigned scheduler)
{
    struct demand *demand = &host->loans.demands[scheduler];
    if (demand->retry_at && (demand->lent + demand->queued_count == demand->overstaying ||
                             now_ns() >= demand->retry_at)) {
        demand->retry_at = 0;
        loans_want(host, scheduler,
                   (struct core_request){.count = (uint16_t)(demand->queued_count + 1)});
    }
}

/*
 * Queues the loans for which there was no room or no reason before. A record gets none while the
 * host has all cores, or if it has predecessors, and the host may since have missed it.
 */
static void make_up(struct host *host)
{
    for (unsigned i = 0; i < host->loans.schedulers_used; i++) {
        struct demand *demand = &host->loans.demands[i];
        struct core_request unmet = demand->unmet;
        retry_if_due(host, i);
        if (unmet.count > 0 && room_of(host, i) > 0 &&
            !has_thread_looking_on(host, i, unmet.node)) {
            demand->unmet.count = 0;
            loans_want(host, i, unmet);
        }
        demand->has_records &=
            (int32_t)(demand->records_end - atomic_load(&host->memory->admitted)) > 0;
        if (demand->has_records && demand->queued_count == 0 &&
            !has_thread_looking_on(host, i, demand->records_node))
            loans_want(host, i, (struct core_request){.count = 1, .node = demand->records_node});
    }
}

void loans_review(struct host *host)
{
    struct loans *loans = &host->loans;
    if (!loans->has_returns)
        return;
    loans->has_returns = false;
    if (loans->are_owed)
        pay_what_is_owed(host);
    make_up(host);
}

/* Whether the seat is one of that scheduler's. */
static bool serves(const struct host *host, unsigned seat, unsigned scheduler)
{
    struct crew *crew = host->fence->crew;
    const struct executor *executor =
        seat < crew->seat_count ? atomic_load(&crew->seats[seat].executor) : NULL;
    return executor ? &executor->scheduler == schedulers[scheduler]
                    : scheduler == SCHEDULER_BLOCKING;
}

void loans_review_seats(struct host *host)
{
    for (unsigned i = 0; i < host->thread_count; i++) {
        struct lent_thread *thread = &host->loans.threads[i];
        if (thread->state > THREAD_FREE && !serves(host, i, thread->scheduler)) {
            atomic_store(&host->memory->threads[i].recall, RECALL_AT_ONCE);
            stop_counting(host, thread);
            thread->is_displaced = true;
        }
    }
    host->loans.has_returns = true;
    loans_review(host);
}

static bool is_free(const struct host *host, unsigned index)
{
    return host->loans.threads[index].state <= THREAD_FREE;
}

/* This worker's own, or if that overstays, one of another worker of the executor. -1 if none is
 * free. */
static int choose_thread(struct host *host, unsigned scheduler)
{
    if (is_free(host, worker_index()))
        return (int)worker_index();
    for (unsigned i = 0; i < host->fence->crew->seat_count; i++)
        if (is_free(host, i) && serves(host, i, scheduler))
            return (int)i;
    return -1;
}

/* Lending */

/* A loan that is under way. */
struct lending {
    struct host *host;
    struct executor *executor;
    unsigned scheduler;
    unsigned index;
    struct host_thread *shared;
    bool has_topped_up;
};

static bool is_needed_elsewhere(const struct lending *lending, bool is_occupied)
{
    return !is_for_one_step(lending->executor) &&
           lending->executor->needs_thread(lending->executor, is_occupied);
}

static bool await_turn_to_top_up(struct host *host)
{
    for (uint64_t deadline = 0; !lock_try(&host->loans.top_up_lock); cpu_relax()) {
        uint64_t now = now_ns();
        deadline = deadline ? deadline : now + TOP_UP_WAIT_NS;
        if (now > deadline)
            return false;
    }
    return true;
}

/*
 * Admits from the rings while that feeds the host, so that one switch serves many jobs. Workers do
 * so in turn, and show the host their records all at once. Each core then runs the jobs that are
 * in its own cache. Returns whether there are any.
 */
static bool top_up(const struct lending *lending)
{
    struct host *host = lending->host;
    struct feed *feed = host->fence->feed;
    if (lending->scheduler != SCHEDULER_DEFAULT || is_for_one_step(lending->executor) ||
        !await_turn_to_top_up(host))
        return false;
    forward_hold_back(host);
    for (unsigned i = 0; i < TOP_UP_BATCHES && feed->poll(feed); i++) {
        host_lock(host);
        uint32_t out = host->window.out;
        host_unlock(host);
        if (out >= 2 * TOP_UP_JOBS || forward_held_back() >= TOP_UP_JOBS || out < i)
            break;
    }
    bool has_any = forward_held_back() > 0;
    forward_hold_back(NULL);
    lock_drop(&host->loans.top_up_lock);
    return has_any;
}

/* False if the host has no thread for it. */
static bool begin(struct lending *lending, struct core_loan *loan)
{
    struct host *host = lending->host;
    struct demand *demand = &host->loans.demands[lending->scheduler];
    const struct crew *crew = host->fence->crew;
    LIST_REMOVE(loan, link);
    demand->queued_count--;
    if (host_is_lost(host))
        return false;
    if (lending->executor && !serves(host, worker_index(), lending->scheduler)) {
        /* This worker has just been given to another executor. */
        loans_asked_for(host, lending->scheduler, (struct core_request){.count = 1});
        return false;
    }
    int index = choose_thread(host, lending->scheduler);
    if (index < 0) {
        demand->owed = is_for_one_step(lending->executor) ? demand->owed + 1 : 1;
        host->loans.are_owed = true;
        return false;
    }

    struct lent_thread *thread = &host->loans.threads[index];
    if (thread->state == THREAD_UNBORN)
        control_start_thread(host, (unsigned)index,
                             (unsigned)index < crew->seat_count ? crew->seats[index].cpu : CPU_ANY);
    thread->state = THREAD_LENT;
    thread->scheduler = (uint8_t)lending->scheduler;
    demand->lent++;
    lending->index = (unsigned)index;
    lending->shared = &host->memory->threads[index];
    if (lending->executor)
        forward_executor(host, lending->scheduler);
    leases_tell_limits(host);
    lending->shared->scheduler = (uint8_t)lending->scheduler;
    lending->shared->is_for_one_step = is_for_one_step(lending->executor);
    lending->shared->node = loan->call.task.place.node;
    lending->shared->has_more = room_of(host, lending->scheduler) > 0;
    lending->shared->records_end = lending->has_topped_up ? host->window.queued : 0;
    if (!is_for_one_step(lending->executor))
        tell_if_all_lent(host, lending->scheduler, !lending->shared->has_more);
    lending->shared->declined = false;
    atomic_store_explicit(&lending->shared->recall, 0, memory_order_relaxed);
    return true;
}

/* Under the mutex. They count as the worker's own. Returns whether there were any. */
static bool count_steps(const struct lending *lending)
{
    struct lent_thread *thread = &lending->host->loans.threads[lending->index];
    uint64_t steps = atomic_load_explicit(&lending->shared->step.count, memory_order_relaxed);
    uint64_t more = steps - thread->steps;
    thread->steps = steps;
    if (more < UINT32_MAX)
        atomic_fetch_add_explicit(&this_worker.step->count, more, memory_order_relaxed);
    return more > 0;
}

/* Returns whether the host has ended a job. */
static bool look_in(const struct lending *lending)
{
    struct host *host = lending->host;
    bool has_news = messages_collect(host);
    host_lock(host);
    make_up(host);
    bool has_stepped = count_steps(lending);
    host_unlock(host);
    top_up(lending);
    worker_pause();
    /* A stray write may have hidden that the thread sleeps. */
    if (!has_stepped && !atomic_load(&lending->shared->step.job))
        shared_futex_wake(&lending->shared->turn.word);
    return has_news;
}

/* False if the thread has passed the turn meanwhile. */
static bool walk_away(const struct lending *lending)
{
    struct host *host = lending->host;
    host_lock(host);
    struct turn *turn = &lending->shared->turn;
    bool has_left = turn_pass(turn, TURN_LENT, TURN_ALONE, SIDE_HOST) == TURN_LENT ||
                    turn_pass(turn, TURN_CALLING, TURN_ALONE, SIDE_HOST) == TURN_CALLING;
    if (has_left) {
        struct lent_thread *thread = &host->loans.threads[lending->index];
        thread->state = THREAD_OVERSTAYS;
        host->loans.demands[lending->scheduler].overstaying += !thread->is_displaced;
        control_unpin_thread(host, lending->index);
        make_up(host);
    }
    host_unlock(host);
    return has_left;
}

/* Waits for the turn. Returns false if the worker has gone on without it. */
static bool attend(const struct lending *lending, bool brief, uint64_t began)
{
    struct host *host = lending->host;
    struct turn *turn = &lending->shared->turn;
    uint64_t longest = is_for_one_step(lending->executor) ? STEP_TICK_NS : QUIET_TICK_NS;
    uint64_t tick = TICK_NS;
    bool recalled = false;
    for (uint64_t deadline = began + tick; !host_is_lost(host);) {
        uint32_t word = turn_await(turn, TURN_LENT, SIDE_WORKER, brief, deadline);
        if (word == TURN_IDLE)
            break;
        if (word == TURN_CALLING) {
            messages_collect(host);
            turn_pass(turn, TURN_CALLING, TURN_LENT, SIDE_HOST);
        } else if (word != TURN_LENT) {
            host_reject(host);
        }
        brief = false;
        if (now_ns() < deadline)
            continue;

        bool has_news = look_in(lending);
        bool is_needed = is_needed_elsewhere(lending, true);
        if (is_needed && recalled && walk_away(lending))
            return false;
        if (is_needed)
            atomic_fetch_or(&lending->shared->recall, RECALL_SOON);
        recalled |= is_needed;
        tick = has_news || is_needed ? TICK_NS : 2 * tick < longest ? 2 * tick : longest;
        deadline = now_ns() + tick;
    }
    return true;
}

static void lend(const struct lending *lending)
{
    struct host *host = lending->host;
    struct lent_thread *thread = &host->loans.threads[lending->index];
    struct feed *feed = host->fence->feed;
    worker_pause();
    lending->shared->is_contended =
        is_needed_elsewhere(lending, false) || feed->count_polled(feed) > 1;
    static _Thread_local uint64_t last_host;
    lending->shared->is_shared = last_host != host->number;
    last_host = host->number;
    uint64_t steps = atomic_load(&lending->shared->step.count);
    uint64_t began = now_ns();
    if (turn_pass(&lending->shared->turn, TURN_IDLE, TURN_LENT, SIDE_HOST) != TURN_IDLE)
        host_reject(host);
    bool is_back = attend(lending, thread->was_brief, began);

    this_worker.is_busy = false;
    gives_way = is_needed_elsewhere(lending, atomic_load(&lending->shared->step.count) != steps);
    if (lending->executor) /* before its last job is seen to end */
        crew_release(host->fence->crew, lending->scheduler);
    if (is_back) {
        uint64_t now = now_ns();

        atomic_store_explicit(&host->memory->collected_at, now, memory_order_relaxed);
        atomic_store_explicit(&host->memory->collector, lending->index, memory_order_relaxed);
        host_lock(host);
        count_steps(lending);
        thread->was_brief = now - began < BRIEF_NS;
        take_back(host, lending->index);
        host_unlock(host);
    }
    messages_collect(host);
    gives_way = false;
}

static void run_loan(struct call_task *call)
{
    struct core_loan *loan = container_of(call, struct core_loan, call);
    struct host *host = loan->host;
    struct fence *fence = host->fence;
    struct lending lending = {
        .host = host, .executor = loan->executor, .scheduler = call->task.place.scheduler};
    this_worker.is_busy = true;
    lending.has_topped_up = top_up(&lending);
    host_lock(host);
    bool has_begun = begin(&lending, loan);
    host_unlock(host);
    if (has_begun)
        lend(&lending);
    else if (loan->executor)
        crew_release(fence->crew, lending.scheduler);
    this_worker.is_busy = false;
    free(loan);
    host_unref(host);
    atomic_fetch_sub(&fence->loan_count, 1);
}
