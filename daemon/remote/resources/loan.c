#include "daemon/remote/resources/loan.h"

#include "daemon/base/clock.h"
#include "daemon/base/invariant.h"
#include "daemon/remote/host/control.h"
#include "daemon/remote/resources/permit.h"
#include "daemon/runtime/thread/thread.h"
#include "daemon/workers/executors.h"

#include <stdlib.h>

enum {
    ONE_CORE_NS = 500000,
    QUEUED_MAX = 1 << 16,
    FIRST_THREADS = 8,
};

_Thread_local bool loans_give_way;

/* Queueing */

static struct demand *demand_of(struct host *host, unsigned scheduler)
{
    if (scheduler >= host->loans.schedulers_used)
        host->loans.schedulers_used = scheduler + 1;
    return &host->loans.demands[scheduler];
}

static const struct executor_slot *executor_slot_for(const struct host *host, unsigned scheduler)
{
    return &host->remote->worker_threads->executor_slots[scheduler_lender(scheduler)];
}

static void stop_counting(struct host *host, const struct lent_thread *thread)
{
    struct demand *demand = &host->loans.demands[thread->scheduler];
    demand->lent -= !thread->is_displaced;
    demand->overstaying -= !thread->is_displaced && thread->state == THREAD_OVERSTAYS;
}

/* Recalls a thread whose core is no longer its scheduler's, so that it starts no other step. */
static void displace(struct host *host, unsigned index)
{
    struct lent_thread *thread = &host->loans.threads[index];
    atomic_store(&host->memory->threads[index].recall, RECALL_AT_ONCE);
    stop_counting(host, thread);
    thread->is_displaced = true;
}

void loans_tell_executor(struct host *host, unsigned index)
{
    const struct executor_slot *own = executor_slot_for(host, index);
    if (likely(host->loans.demands[index].generation == own->generation))
        return;
    struct demand *demand = demand_of(host, index);
    for (unsigned i = 0; i < host->loans.threads_used; i++)
        if (host->loans.threads[i].state > THREAD_FREE && host->loans.threads[i].scheduler == index)
            displace(host, i); /* it was lent for the executor that had this index before */
    struct executor_kind *kind = &host->memory->executors[index];
    kind->steps_singly = demand->is_for_one_step = own->executor->steps_singly;
    kind->seed = own->seed;
    atomic_store(&kind->generation, demand->generation = own->generation);
}

static const struct executor_slot *lender(const struct host *host, unsigned scheduler)
{
    return executor_slot(host->remote->worker_threads, scheduler_lender(scheduler),
                         host->loans.demands[scheduler].generation);
}

bool loans_are_left_over(const struct host *host, unsigned scheduler)
{
    return scheduler != SCHEDULER_BLOCKING &&
           lender(host, scheduler) != executor_slot_for(host, scheduler);
}

/* A pool's request says how many loans should be on their way, so it replaces the one before. */
static void add_pending(struct demand *demand, struct core_request request)
{
    uint64_t count = (demand->is_for_one_step ? demand->pending : 0) + (uint64_t)request.count;
    demand->pending = (uint32_t)MIN(count, UINT32_MAX);
    demand->pending_request = request;
}

static struct core_request request_of(const struct core_loan *loan)
{
    const struct task *task = &loan->call.task;
    return (struct core_request){1, task_priority(task), task->placement.node, loan->yielded};
}

static void queue_loan(struct host *host, unsigned scheduler, struct core_request request)
{
    struct demand *demand = demand_of(host, scheduler);
    struct core_loan *loan = demand->queued_count < QUEUED_MAX ? malloc(sizeof *loan) : NULL;
    if (!loan) {
        request.count = 1;
        add_pending(demand, request);
        if (demand->queued_count + demand->lent == 0)
            host_end_process(host); /* no loan would ever follow, and its jobs would hang */
        return;
    }
    bool blocks = scheduler == SCHEDULER_BLOCKING;
    uint8_t index = (uint8_t)scheduler_lender(scheduler);
    *loan = (struct core_loan){
        .call = {{.placement = {blocks ? SCHEDULER_DEFAULT : index, index, request.node, false},
                  .priority = request.priority,
                  .kind = TASK_CALL,
                  .flow = host_flow_to_charge(host, demand->flow)},
                 host->remote->run_loan},
        .host = host_ref(host),
        .scheduler = (uint8_t)scheduler,
        .yielded = request.yielded,
    };
    LIST_INSERT_HEAD(&demand->queued, loan, link);
    demand->queued_count++;
    atomic_fetch_add(&host->remote->loan_count, 1);
    enum readiness readiness = request.yielded       ? READY_YIELDED
                               : loans_give_way      ? READY_SHARED
                               : this_worker.is_busy ? READY_NOW
                                                     : READY_NEXT;
    worker_threads_submit(host->remote->worker_threads, &loan->call.task, demand->generation,
                          readiness);
}

/* Returns how many more loans the host may have, lent or queued. */
static int room_of(const struct host *host, unsigned scheduler)
{
    const struct demand *demand = &host->loans.demands[scheduler];
    int workers = (int)executor_slot_for(host, scheduler)->workers;
    if (host->is_single_threaded)
        workers = 1;
    else if (loans_are_left_over(host, scheduler) ||
             (demand->one_core_until && workers > demand->overstaying + 1))
        workers = demand->overstaying + 1;
    return workers - demand->lent - (int)demand->queued_count;
}

static void recall_all(struct host *host, unsigned scheduler)
{
    for (unsigned i = 0; i < host->loans.threads_used; i++)
        if (host->loans.threads[i].state == THREAD_LENT &&
            host->loans.threads[i].scheduler == scheduler)
            atomic_fetch_or(&host->memory->threads[i].recall, RECALL_SOON);
}

/*
 * Returns how many loans to queue. A pool's request says how many should be on their way, so those
 * like it that are queued already count towards it.
 */
static int shortfall(struct host *host, unsigned scheduler, struct core_request request)
{
    const struct demand *demand = &host->loans.demands[scheduler];
    const struct core_loan *loan;
    int alike = 0;
    LIST_FOREACH (loan, &demand->queued, link)
        alike += task_priority(&loan->call.task) == request.priority &&
                 loan->call.task.placement.node == request.node && loan->yielded == request.yielded;
    int room = room_of(host, scheduler);
    int count = request.count - alike < room ? request.count - alike : room;
    bool is_special = demand->queued_count > 0 || request.priority == PHL_PRIORITY_HIGH;
    return count <= 0 && alike == 0 && is_special ? 1 : count;
}

static void queue_loans(struct host *host, unsigned scheduler, struct core_request request)
{
    unsigned node_count = host->remote->worker_threads->topology.node_count;
    if (host_is_lost(host) || !host->remote->executor ||
        host->window.out + !TAILQ_EMPTY(&host->window.waiting) == 0)
        return;
    if (request.node > node_count || node_count == 1)
        request.node = 0;
    int count = host->loans.demands[scheduler].is_for_one_step
                    ? request.count
                    : shortfall(host, scheduler, request);
    while (count-- > 0)
        queue_loan(host, scheduler, request);
}

void loans_want(struct host *host, unsigned scheduler, struct core_request request)
{
    /* A thread that is at work looks for new records only now and then. */
    if (request.priority == PHL_PRIORITY_HIGH && !host->loans.demands[scheduler].is_for_one_step)
        recall_all(host, scheduler);
    queue_loans(host, scheduler, request);
}

/*
 * Whether a thread on that node has a core and has not begun a step. Another loan for the node
 * would then go to a worker elsewhere, which might take the job first.
 */
static bool has_idle_thread_on(struct host *host, unsigned scheduler, unsigned node)
{
    const struct worker_threads *worker_threads = host->remote->worker_threads;
    for (unsigned i = 0; node > 0 && i < host->loans.threads_used; i++) {
        const struct lent_thread *thread = &host->loans.threads[i];
        const struct step_status *step = &host->memory->threads[i].step;
        if (thread->state == THREAD_LENT && thread->scheduler == scheduler &&
            thread->worker < worker_threads->cpu_slot_count &&
            worker_threads->cpu_slots[thread->worker].node == node - 1 &&
            !atomic_load(&step->job) && atomic_load(&step->count) == thread->steps)
            return true;
    }
    return false;
}

static void queue_or_keep(struct host *host, unsigned scheduler, struct core_request request)
{
    struct demand *demand = demand_of(host, scheduler);
    bool is_put_off = !demand->is_for_one_step && has_idle_thread_on(host, scheduler, request.node);
    if (!is_put_off)
        queue_loans(host, scheduler, request);
    /* A thread that still counts as lent may have looked for work for the last time already. */
    if (is_put_off || (!demand->is_for_one_step && demand->queued_count == 0))
        add_pending(demand, request);
}

void loans_asked_for(struct host *host, unsigned scheduler, struct core_request request)
{
    request.count = (uint16_t)MIN(request.count, host->remote->worker_threads->cpu_slot_count);
    request.priority = (int8_t)((request.priority > 0) - (request.priority < 0));
    request.yielded = request.yielded > 0;
    queue_or_keep(host, scheduler, request);
}

void loans_note_record(struct host *host, const struct window_slot *slot)
{
    const struct job *job = slot->job;
    struct demand *demand = demand_of(host, scheduler_in_host(slot, job));
    demand->flow = slot->flow;
    demand->records_node = job->task.placement.node;
    demand->records_end = host->window.queued;
    demand->has_records = true;
}

void loans_want_for_command(struct host *host, struct job *job)
{
    if (host->loans.demands[job->task.placement.executor].is_for_one_step)
        queue_loans(host, job->task.placement.executor, (struct core_request){.count = 1});
}

/* Threads */

/* Sequentially consistent: the host sees that there is room, or its request is collected next. */
static void tell_if_all_lent(struct host *host, unsigned scheduler, bool is_all_lent)
{
    atomic_bool *told = &host->memory->executors[scheduler].is_all_lent;
    if (atomic_load_explicit(told, memory_order_relaxed) != is_all_lent)
        atomic_store(told, is_all_lent);
}

void loans_take_back(struct host *host, unsigned index)
{
    debug_assert(host->loans.threads[index].state > THREAD_FREE);
    struct lent_thread *thread = &host->loans.threads[index];
    tell_if_all_lent(host, thread->scheduler, false);
    stop_counting(host, thread);
    thread->is_displaced = false;
    thread->state = THREAD_FREE;
    if (*(volatile uint8_t *)&host->memory->threads[index].declined) {
        struct demand *demand = demand_of(host, thread->scheduler);
        demand->one_core_until = now_ns() + ONE_CORE_NS;
        if (demand->pending == 0 || demand->is_for_one_step)
            add_pending(demand, (struct core_request){.count = 1});
    } else if (!atomic_load(&host->memory->threads[index].recall)) {
        host->loans.has_run_out = true;
    }
    host->loans.has_returns = true;
}

bool loans_note_returns(struct host *host)
{
    for (unsigned i = 0; i < host->loans.threads_used; i++) {
        const struct lent_thread *thread = &host->loans.threads[i];
        if (thread->state == THREAD_LENT && thread->scheduler == SCHEDULER_BLOCKING)
            permit_queue_if_due(host, i);
        if (thread->state != THREAD_OVERSTAYS)
            continue;
        uint32_t word = atomic_load(&host->memory->threads[i].handoff.word);
        if (word == HANDOFF_IDLE) {
            permit_note_return(host, i);
            loans_take_back(host, i);
        } else if (word == HANDOFF_ALONE) {
            permit_queue_if_due(host, i);
        } else {
            return false;
        }
    }
    return true;
}

static void queue_pending(struct host *host, unsigned scheduler)
{
    struct demand *demand = &host->loans.demands[scheduler];
    struct core_request request = demand->pending_request;
    if (demand->is_for_one_step) {
        request.count = (uint16_t)MIN(demand->pending, UINT8_MAX);
        demand->pending -= request.count;
    } else if (room_of(host, scheduler) > 0) {
        demand->pending = 0;
    } else {
        return;
    }
    queue_or_keep(host, scheduler, request);
}

void loans_replenish(struct host *host)
{
    for (unsigned i = 0; i < host->loans.schedulers_used; i++) {
        struct demand *demand = &host->loans.demands[i];
        if (demand->one_core_until && (demand->lent + demand->queued_count == demand->overstaying ||
                                       now_ns() >= demand->one_core_until))
            demand->one_core_until = 0;
        if (demand->pending > 0)
            queue_pending(host, i);
        demand->has_records &=
            (int32_t)(demand->records_end - atomic_load(&host->memory->admitted)) > 0;
        if (demand->has_records && demand->queued_count == 0 &&
            !has_idle_thread_on(host, i, demand->records_node))
            queue_loans(host, i, (struct core_request){.count = 1, .node = demand->records_node});
    }
}

void loans_review(struct host *host)
{
    struct loans *loans = &host->loans;
    if (!loans->has_returns)
        return;
    loans->has_returns = false;
    loans_replenish(host);
}

bool loans_are_over(const struct host *host)
{
    bool is_wanted = host->loans.threads[0].state > THREAD_FREE;
    for (unsigned i = 0; i < host->loans.schedulers_used; i++)
        is_wanted |= host->loans.demands[i].queued_count > 0;
    return !is_wanted;
}

void loans_check_idle(struct host *host)
{
    if (host->when_idle && (host_is_dead(host) || loans_are_over(host)))
        defer(g_steal_pointer(&host->when_idle));
}

/* Whether the CPU slot is one of that scheduler's. */
static bool serves(const struct host *host, unsigned cpu_slot, unsigned scheduler)
{
    struct worker_threads *worker_threads = host->remote->worker_threads;
    const struct executor *executor =
        cpu_slot < worker_threads->cpu_slot_count
            ? atomic_load(&worker_threads->cpu_slots[cpu_slot].executor)
            : NULL;
    if (!executor)
        return scheduler == SCHEDULER_BLOCKING;
    return scheduler != SCHEDULER_BLOCKING && executor == lender(host, scheduler)->executor;
}

void loans_review_cpu_slots(struct host *host)
{
    for (unsigned i = 0; i < host->thread_count; i++) {
        const struct lent_thread *thread = &host->loans.threads[i];
        if (thread->state > THREAD_FREE && !serves(host, thread->worker, thread->scheduler))
            displace(host, i);
    }
    host->loans.has_returns = true;
    loans_review(host);
}

void loans_raise(struct host *host, uint16_t flow, int priority)
{
    for (unsigned i = 0; i < host->loans.threads_used; i++) {
        struct task *loan_task = &host->loans.threads[i].permit.loan_task;
        if (loan_task->flow == flow && task_priority(loan_task) < priority)
            task_set_priority(loan_task, priority);
    }
}

static bool is_free(const struct host *host, unsigned index)
{
    return host->loans.threads[index].state <= THREAD_FREE;
}

/* Whether the scheduler may have the thread of a single-threaded host. Schedulers take turns. */
static bool claim_only_thread(struct host *host, unsigned scheduler)
{
    struct loans *loans = &host->loans;
    unsigned other = loans->passed_over - 1U;
    if (!is_free(host, 0)) {
        if (loans->threads[0].scheduler != scheduler) {
            loans->passed_over = (uint8_t)(scheduler + 1);
            atomic_fetch_or(&host->memory->threads[0].recall, RECALL_SOON);
        }
        return false;
    }
    if (loans->passed_over && other != scheduler && loans->demands[other].queued_count > 0)
        return false;
    loans->passed_over = 0;
    return true;
}

/* Returns the first thread of the scheduler's pool. The rest follow in the order of CPU slots. */
static unsigned first_thread(const struct host *host, unsigned scheduler)
{
    return scheduler < SCHEDULER_FIRST_SPARE
               ? 0
               : host->first_spare + (scheduler - SCHEDULER_FIRST_SPARE) *
                                         host->remote->worker_threads->cpu_slot_count;
}

/*
 * Returns this worker's own thread, or if that overstays, the thread of another worker of the
 * executor. The threads for blocking steps follow those of the workers. Returns -1 if none is free.
 */
static int choose_thread(struct host *host, unsigned scheduler)
{
    unsigned cpu_slot_count = host->remote->worker_threads->cpu_slot_count;
    unsigned first = first_thread(host, scheduler);
    if (host->is_single_threaded)
        return claim_only_thread(host, scheduler) ? 0 : -1;
    if (first >= host->thread_count)
        return -1;
    if (worker_index() < cpu_slot_count && is_free(host, first + worker_index()))
        return (int)(first + worker_index());
    for (unsigned i = 0; i < (scheduler == SCHEDULER_BLOCKING ? host->first_spare : cpu_slot_count);
         i++)
        if (is_free(host, first + i) && serves(host, i, scheduler))
            return (int)(first + i);
    return -1;
}

void loans_prepare_thread(struct host *host, unsigned index)
{
    atomic_store(&host->memory->threads[index].handoff.word, HANDOFF_IDLE);
    atomic_store(&host->memory->threads[index].permit.word, HANDOFF_ALONE);
}

static void start_thread(struct host *host, unsigned index)
{
    const struct worker_threads *worker_threads = host->remote->worker_threads;
    if (host->loans.threads[index].state != THREAD_UNSTARTED)
        return;
    loans_prepare_thread(host, index);
    int cpu =
        index < worker_threads->cpu_slot_count ? worker_threads->cpu_slots[index].cpu : CPU_ANY;
    control_send(host, HOST_COMMAND(START_THREAD, .number = index, .cpu = cpu), false);
    host->loans.threads[index].state = THREAD_FREE;
    host->loans.threads_used = MAX(host->loans.threads_used, index + 1);
}

void loans_start(struct host *host)
{
    host->loans.demands[SCHEDULER_BLOCKING].is_for_one_step = true;
    if (host->is_single_threaded) {
        host->loans.threads[0].state = THREAD_FREE;
        host->loans.threads_used = 1;
        return;
    }
    for (unsigned i = 0; i < MIN(host->remote->worker_threads->cpu_slot_count, FIRST_THREADS); i++)
        start_thread(host, i);
}

int loans_begin(struct core_loan *loan)
{
    struct host *host = loan->host;
    unsigned scheduler = loan->scheduler;
    struct demand *demand = &host->loans.demands[scheduler];
    LIST_REMOVE(loan, link);
    demand->queued_count--;
    if (host_is_lost(host))
        return -1;
    if (scheduler != SCHEDULER_BLOCKING && !serves(host, worker_index(), scheduler)) {
        /* This worker has just been given to another executor. */
        queue_or_keep(host, scheduler, request_of(loan));
        return -1;
    }
    int index = choose_thread(host, scheduler);
    if (index < 0) {
        add_pending(demand, request_of(loan));
        return -1;
    }

    struct lent_thread *thread = &host->loans.threads[index];
    start_thread(host, (unsigned)index);
    thread->state = THREAD_LENT;
    thread->scheduler = (uint8_t)scheduler;
    thread->worker = host->is_single_threaded || scheduler == SCHEDULER_BLOCKING
                         ? worker_index()
                         : (unsigned)index - first_thread(host, scheduler);
    thread->permit.loan_task = loan->call.task;
    demand->lent++;
    if (!demand->is_for_one_step)
        tell_if_all_lent(host, scheduler, room_of(host, scheduler) <= 0);
    return index;
}

void loans_note_overstay(struct host *host, unsigned index)
{
    assert(host->loans.threads[index].state == THREAD_LENT);
    struct lent_thread *thread = &host->loans.threads[index];
    thread->state = THREAD_OVERSTAYS;
    host->loans.demands[thread->scheduler].overstaying += !thread->is_displaced;
    loans_replenish(host);
}
