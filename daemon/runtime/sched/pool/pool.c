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
    OFFER_NS = 300000,
    KEPT_NS = 1000000,
    KEPT_FACTOR = 16,
    LONG_JOB_NS = 500,
    LONG_STREAK = 3,
};

/*
 * Linux may leave a client that has just been woken waiting for a busy worker's core until the next
 * tick, milliseconds away. So the worker offers the core now and then, but seldom to whoever keeps
 * it.
 */
OWN_PATH static void offer_core(struct worker *worker)
{
    uint64_t start = now_ns();
    if (start < worker->next_offer)
        return;
    sched_yield();
    uint64_t took = now_ns() - start;
    worker->next_offer = start + (took > KEPT_NS ? KEPT_FACTOR * took : took + OFFER_NS);
}

/* One long job says little, since a job that has just moved between cores is long too. */
OWN_PATH static void run_timed(struct worker *worker, struct task *task)
{
    uint64_t start = now_ns();
    worker->has_looked_up = false;
    task_run(task);
    if (worker->has_looked_up)
        return;
    if (now_ns() - start < LONG_JOB_NS)
        worker->long_jobs = 0;
    else if (worker->long_jobs < LONG_STREAK)
        worker->long_jobs++;
    worker_set_unhurried(worker, worker->long_jobs == LONG_STREAK);
}

/* The tasks that were left to it may now go to other nodes. */
COLD_PATH static void stop_seeming_idle(struct worker *worker)
{
    worker->seems_idle = false;
    atomic_store(&worker->idle, false);
    if (pool_has_task(worker->pool))
        idle_offer_work(worker->pool);
}

/* Its jobs go to those who stay. `taken` is one that it has just taken, or NULL. */
COLD_PATH static void leave(struct worker *worker, struct task *taken)
{
    struct pool *pool = worker->pool;
    own_worker = NULL;
    if (worker->seems_idle)
        stop_seeming_idle(worker);
    if (taken)
        pool_ready(&pool->executor.scheduler, taken, READY_NOW);

    slice_give_up(worker);
    worker_report_completions();
    atomic_fetch_add(&pool->asleep, 1);
    idle_offer_work(pool);
}

/* The same for one whose core was lent. It asks for another if it could have gone on. */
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
        push_own(worker, take_next(worker));
    own_worker = NULL;
    atomic_store(&worker->absent, true);
    if (deque_length(&worker->jobs) > 0 || deque_length(&worker->children) > 0)
        atomic_store(&pool->has_absent_tasks, true);
    atomic_fetch_add(&pool->asleep, 1);

    if (worker->cpu_slot->lent->declined) {
        atomic_store(&pool->wakeable, 0);
        if (atomic_load(&pool->asleep) < pool->worker_count)
            return; /* one of those who stay allows asking again as it leaves */
    }
    bool recalled = worker_must_return_core(worker);
    if (recalled && idle_ask_for_cores(pool))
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
        idle_offer_work(pool);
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

/* A loan runs one even if it is recalled soon, or it might never run any. That may be its last. */
static struct task *take_first_of_loan(struct worker *worker)
{
    struct task *task = worker->until_fair == 1 ? take_neglected(worker) : NULL;
    if (!task)
        return idle_find_job(worker);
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
            offer_core(worker);
            task = task ? task : take_neglected(worker);
        }
        if (!task)
            task = pool_take_urgent(worker);
        if (!task && !worker->fruitless)
            task = pool_admit(worker, &(bool){0});
        if (!task)
            task = idle_find_job(worker);
        /* After the take, so that it starts no job that was submitted since it was recalled. */
        if (unlikely(!task ||
                     atomic_load_explicit(&cpu_slot->executor, memory_order_relaxed) != executor ||
                     atomic_load_explicit(recall, memory_order_relaxed) == RECALL_AT_ONCE))
            break;

        count_step(worker);
        if (unlikely(worker->seems_idle) && task->kind != TASK_CALL)
            stop_seeming_idle(worker);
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
    count_step(own_worker); /* the others take it for busy, and not for stuck */
    slice_keep_time(own_worker);
    own_worker->has_looked_up = true;
    if (is_occupied && own_worker->seems_idle)
        stop_seeming_idle(own_worker);
    bool others_are_free = atomic_load(&pool->searching) > 0 || atomic_load(&pool->wakeable) > 0;
    if (!others_are_free && atomic_load(&pool->queue.is_urgent) &&
        fair_queue_has_rival(&pool->queue, own_worker->flow))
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
    idle_wake(&container_of(executor, struct pool, executor)->workers[cpu_slot->index]);
}

static void pool_ingress_woke(struct executor *executor)
{
    struct pool *pool = container_of(executor, struct pool, executor);
    pool_interrupt_one(pool);
    idle_offer_work(pool);
}

static void pool_free(struct executor *executor)
{
    struct pool *pool = container_of(executor, struct pool, executor);
    if (pool->workers != MAP_FAILED)
        munmap(pool->workers, pool->worker_count * sizeof *pool->workers);
    fair_queue_deinit(&pool->queue);
    free(pool);
}

static bool never(struct ingress *ingress)
{
    (void)ingress;
    return false;
}

static unsigned none(struct ingress *ingress)
{
    (void)ingress;
    return 0;
}

static bool always(struct ingress *ingress)
{
    (void)ingress;
    return true;
}

struct executor *pool_new(const struct cpu_slot *cpu_slots, unsigned cpu_slot_count,
                          unsigned node_count, struct ingress *ingress)
{
    static struct ingress no_ingress = {.poll = never, .count_polled = none, .rest = always};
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
        /* Zeros that cost nothing until the deques reach them. */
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
