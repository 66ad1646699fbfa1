#include "daemon/runtime/sched/pool/pool.h"

#include "daemon/base/clock.h"
#include "daemon/runtime/job/worker.h"
#include "daemon/runtime/sched/pool/idle.h"
#include "daemon/runtime/sched/pool/reorder.h"
#include "daemon/runtime/sched/pool/take.h"

#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>

enum {
    FAIR_PERIOD = 48, /* steps from one fair step to the next */
    YIELD_PERIOD_NS = 300000,
    LONG_YIELD_NS = 1000000,
    YIELD_BACKOFF = 16,
    LONG_JOB_NS = 500,
    LONG_STREAK = 3,
};

/*
 * Linux may leave a client that has just been woken waiting for a busy worker's core until the next
 * tick, milliseconds away. So the worker yields the core now and then. If another thread then keeps
 * it for long, the worker does not yield again for YIELD_BACKOFF times as long.
 */
OWN_PATH static void yield_core(struct worker *worker)
{
    uint64_t start = now_ns();
    if (start < worker->next_yield)
        return;
    sched_yield();
    uint64_t took = now_ns() - start;
    worker->next_yield =
        start + (took > LONG_YIELD_NS ? YIELD_BACKOFF * took : took + YIELD_PERIOD_NS);
}

/*
 * Times one job in each FAIR_PERIOD, to tell thieves whether this worker's are worth stealing. One
 * long job says little, since a job that has just moved between cores is long too.
 */
OWN_PATH static void run_timed(struct worker *worker, struct task *task)
{
    uint64_t start = now_ns();
    worker->task_was_loan = false;
    task_run(task);
    if (worker->task_was_loan)
        return;
    if (now_ns() - start < LONG_JOB_NS)
        worker->long_streak = 0;
    else if (worker->long_streak < LONG_STREAK)
        worker->long_streak++;
    worker_set_long_jobs(worker, worker->long_streak == LONG_STREAK);
}

/* Tasks that were left to this worker, because it counted as idle, may now go to other nodes. */
COLD_PATH static void clear_idle(struct worker *worker)
{
    worker->counts_as_idle = false;
    atomic_store(&worker->idle, false);
    if (pool_has_task(worker->pool))
        pool_offer_work(worker->pool);
}

/* Leaves the pool, whose other workers get this one's tasks. `taken` is among those, or NULL. */
COLD_PATH static void leave(struct worker *worker, struct task *taken)
{
    struct pool *pool = worker->pool;
    own_worker = NULL;
    if (worker->counts_as_idle)
        clear_idle(worker);
    if (taken)
        pool_ready(&pool->executor.scheduler, taken, READY_NOW);

    slice_give_up(worker);
    worker_report_completions();
    atomic_fetch_add(&pool->asleep, 1);
    pool_offer_work(pool);
}

/* Leaves a host's pool. Asks for another core if the worker could have gone on. */
COLD_PATH static void return_core(struct worker *worker, struct task *taken)
{
    struct pool *pool = worker->pool;
    struct core_source *cores = pool->executor.cores;
    worker->cpu_slot->lent->is_leaving = true;
    if (taken)
        pool_ready(&pool->executor.scheduler, taken, READY_NOW);
    if (worker->timed_since)
        slice_give_up(worker);
    else if (worker->next)
        worker_push(worker, worker_take_next(worker));
    own_worker = NULL;
    atomic_store(&worker->absent, true);
    if (deque_length(&worker->jobs) > 0 || deque_length(&worker->children) > 0)
        atomic_store(&pool->has_absent_tasks, true);
    atomic_fetch_add(&pool->asleep, 1);

    if (worker->cpu_slot->lent->declined) {
        atomic_store(&pool->wakeable, 0);
        if (atomic_load(&pool->asleep) < pool->worker_count)
            return; /* a worker that stays will allow asking again when it leaves */
    }
    bool recalled = worker_must_return_core(worker);
    if (recalled && pool_send_core_requests(pool))
        return;
    if (recalled && pool_is_busy(pool)) {
        uint8_t node = pool->node_count > 0 ? (uint8_t)(worker->cpu_slot->node + 1) : 0;
        cores->ask(cores, (struct core_request){.count = 1, .node = node});
        return;
    }
    atomic_store(&pool->wakeable, 1);
    pool_ask_for_core(&pool->executor);
}

void pool_ask_for_core(struct executor *executor)
{
    struct pool *pool = container_of(executor, struct pool, executor);
    if (pool_has_task(pool))
        pool_offer_work(pool);
}

void pool_borrow_cores(struct executor *executor, struct core_source *cores)
{
    executor->cores = cores;
    atomic_store(&container_of(executor, struct pool, executor)->wakeable, 1);
}

static void count_step(struct worker *worker)
{
    uint64_t steps = atomic_load_explicit(&worker->steps, memory_order_relaxed);
    atomic_store_explicit(&worker->steps, steps + 1, memory_order_relaxed);
}

static void arrive(struct worker *worker)
{
    if (worker->cpu_slot->lent) {
        atomic_store(&worker->absent, false);
        atomic_store(&worker->pool->wakeable, 1);
    }
    atomic_fetch_sub(&worker->pool->asleep, 1);
}

/*
 * A loan runs one task even after RECALL_SOON, or a host might never run any. As that may be the
 * loan's only task, a fair step that is due comes first.
 */
static struct task *take_first_of_loan(struct worker *worker)
{
    struct task *task = worker->until_fair == 1 ? pool_take_passed_over(worker) : NULL;
    if (!task)
        return idle_find_task(worker);
    pool_ask_for_core(&worker->pool->executor);
    return task;
}

HOT_PATH static void pool_work(struct executor *executor, const struct cpu_slot *cpu_slot)
{
    struct pool *pool = container_of(executor, struct pool, executor);
    struct worker *worker = own_worker = &pool->workers[cpu_slot->index];
    static const _Atomic uint32_t never_recalled;
    const _Atomic uint32_t *recall = cpu_slot->lent ? cpu_slot->lent->recall : &never_recalled;
    arrive(worker);

    struct task *task = cpu_slot->lent ? take_first_of_loan(worker) : NULL;
    unsigned until_fair = worker->until_fair ? worker->until_fair : FAIR_PERIOD;
    for (bool goes_on = task || !cpu_slot->lent; goes_on;) {
        if (unlikely(--until_fair == 0)) {
            until_fair = FAIR_PERIOD;
            yield_core(worker);
            task = task ? task : pool_take_passed_over(worker);
        }
        if (!task)
            task = pool_take_local(worker);
        if (!task && !worker->last_batch_blocked)
            task = pool_admit(worker, &(bool){0});
        if (!task)
            task = idle_find_task(worker);
        /* This test follows the take, so that no job starts here that came after the recall. */
        if (unlikely(!task ||
                     atomic_load_explicit(&cpu_slot->executor, memory_order_relaxed) != executor ||
                     atomic_load_explicit(recall, memory_order_relaxed) == RECALL_AT_ONCE))
            break;

        count_step(worker);
        if (unlikely(worker->counts_as_idle) && task->kind != TASK_CALL)
            clear_idle(worker);
        if (unlikely(until_fair == FAIR_PERIOD / 2) && task->kind != TASK_CHILD)
            run_timed(worker, task);
        else
            task_run(task);
        task = NULL;
        goes_on = !atomic_load_explicit(recall, memory_order_relaxed);
    }
    worker->until_fair = until_fair;
    if (cpu_slot->lent)
        return_core(worker, task);
    else
        leave(worker, task);
}

static enum need pool_needs_thread(struct executor *executor, bool is_occupied)
{
    struct pool *pool = container_of(executor, struct pool, executor);
    count_step(own_worker); /* so that the others see this worker as busy, and not as stuck */
    slice_keep_time(own_worker);
    own_worker->task_was_loan = true;
    if (is_occupied && own_worker->counts_as_idle)
        clear_idle(own_worker);
    bool others_are_free = atomic_load(&pool->searching) > 0 || atomic_load(&pool->wakeable) > 0;
    if (!others_are_free && atomic_load(&pool->queue.is_urgent) &&
        fair_queue_is_contended(&pool->queue, own_worker->flow))
        return NEED_AT_ONCE;
    return own_worker->next || worker_is_recalled(own_worker) ||
                   (!others_are_free && pool_has_task(pool))
               ? NEED_SOON
               : NEED_NONE;
}

static void pool_charge(struct executor *executor, int64_t nanoseconds)
{
    (void)executor;
    own_worker->uncharged += nanoseconds;
}

static void pool_set_interrupt(struct executor *executor, struct work *interrupt)
{
    (void)executor;
    lock_take(&own_worker->interrupt_lock);
    own_worker->interrupt = interrupt;
    lock_drop(&own_worker->interrupt_lock);
}

static struct task *pool_take_leftover(struct executor *executor)
{
    struct pool *pool = container_of(executor, struct pool, executor);
    lock_take(&pool->queue.lock);
    struct task *task = fair_queue_take(&pool->queue, QUEUED_ANY, 0, true);
    lock_drop(&pool->queue.lock);
    for (unsigned i = 0; !task && i < pool->worker_count; i++)
        task = deque_take(&pool->workers[i].jobs);
    if (!task && executor->cores)
        atomic_store(&pool->wakeable, 1); /* its last request may have gone to another executor */
    return task;
}

static void pool_recall(struct executor *executor, const struct cpu_slot *cpu_slot)
{
    pool_wake_worker(&container_of(executor, struct pool, executor)->workers[cpu_slot->index]);
}

static void pool_ingress_woke(struct executor *executor)
{
    struct pool *pool = container_of(executor, struct pool, executor);
    pool_interrupt_one(pool);
    pool_offer_work(pool);
}

static void pool_free(struct executor *executor)
{
    struct pool *pool = container_of(executor, struct pool, executor);
    if (pool->workers != MAP_FAILED)
        munmap(pool->workers, pool->worker_count * sizeof *pool->workers);
    fair_queue_deinit(&pool->queue);
    free(pool);
}

static bool poll_nothing(struct ingress *ingress)
{
    (void)ingress;
    return false;
}

static unsigned count_no_clients(struct ingress *ingress)
{
    (void)ingress;
    return 0;
}

static bool stop_polling_nothing(struct ingress *ingress)
{
    (void)ingress;
    return true;
}

struct executor *pool_new(const struct cpu_slot *cpu_slots, unsigned cpu_slot_count,
                          unsigned node_count, struct ingress *ingress)
{
    static struct ingress no_ingress = {
        .poll = poll_nothing, .count_polled = count_no_clients, .rest = stop_polling_nothing};
    struct pool *pool = aligned_alloc(alignof(struct pool), sizeof *pool);
    if (!pool)
        return NULL;
    *pool = (struct pool){
        .executor = {.scheduler.ready = pool_ready,
                     .description = "pool",
                     .work = pool_work,
                     .recall = pool_recall,
                     .take_leftover = pool_take_leftover,
                     .reorder = pool_reorder,
                     .needs_thread = pool_needs_thread,
                     .charge = pool_charge,
                     .set_interrupt = pool_set_interrupt,
                     .ingress_woke = pool_ingress_woke,
                     .free = pool_free},
        .ingress = ingress ? ingress : &no_ingress,
        /* These pages cost nothing until the deques reach them. */
        .workers = mmap(NULL, cpu_slot_count * sizeof *pool->workers, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
        .worker_count = cpu_slot_count,
        .node_count = node_count > 1 ? node_count : 0,
        .asleep = cpu_slot_count,
    };
    if (!fair_queue_init(&pool->queue, node_count) || pool->workers == MAP_FAILED) {
        pool_free(&pool->executor);
        return NULL;
    }
    for (unsigned i = 0; i < cpu_slot_count; i++) {
        pool->workers[i].pool = pool;
        pool->workers[i].cpu_slot = &cpu_slots[i];
    }
    return &pool->executor;
}
