#include "daemon/runtime/sched/pool.h"

#include "daemon/base/clock.h"
#include "daemon/runtime/job/worker.h"
#include "daemon/runtime/sched/slice.h"

#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>

enum {
    FAIR_PERIOD = 48,    /* steps between looks at the ingress and at what has been passed over */
    CHILD_PATIENCE = 16, /* fair steps that the oldest child waits, for each in its deque */
    SHARED_PERIOD = 8, /* takes from its own deque of jobs, one of which looks at the shared list */
    OWN_JOBS = QUEUED_KINDS, /* the sources before this are the kinds of the fair queue */
    OWN_CHILDREN,
    ABSENT,
    SOURCES,
};

enum {
    OFFER_NS = 300000,
    KEPT_NS = 1000000,
    KEPT_FACTOR = 16,
    LONG_JOB_NS = 500,
    LONG_STREAK = 3,
};

static _Thread_local struct worker *self;

/* Has one worker that is in a long task look up, if none is free. This core's goes first. */
COLD_PATH static void interrupt_one(struct pool *pool)
{
    if (pool->executor.cores || atomic_load(&pool->searching) > 0 ||
        atomic_load(&pool->wakeable) > 0)
        return;
    unsigned first = pool_worker_here(pool);
    struct work *interrupt = NULL;
    for (unsigned i = 0; !interrupt && i < pool->worker_count; i++) {
        struct worker *worker = &pool->workers[(first + i) % pool->worker_count];
        lock_take(&worker->interrupt_lock);
        if ((interrupt = g_steal_pointer(&worker->interrupt)))
            interrupt->run(interrupt);
        lock_drop(&worker->interrupt_lock);
    }
}

OWN_PATH static void share(struct pool *pool, struct task *task, bool has_yielded)
{
    lock_take(&pool->queue.lock);
    bool is_urgent = fair_queue_add(&pool->queue, task, has_yielded);
    lock_drop(&pool->queue.lock);
    if (is_urgent && !pool->executor.cores)
        atomic_store_explicit(&pool->executor.urgent_at, now_ns(), memory_order_relaxed);
    if (is_urgent && (!self || self->pool != pool))
        interrupt_one(pool);
}

/* One of those kinds, unless another flow waits. Then the time slices decide. */
static struct task *take_shared(struct worker *worker, unsigned kinds)
{
    struct fair_queue *queue = &worker->pool->queue;
    if (likely(!(fair_queue_kinds(queue) & kinds)))
        return NULL;
    lock_take(&queue->lock);
    struct task *task = fair_queue_has_others(queue, worker->flow)
                            ? NULL
                            : fair_queue_take(queue, kinds, worker->cpu_slot->node, false);
    lock_drop(&queue->lock);
    return task;
}

/* NUMA nodes */

/* Returns false if the job prefers no other node than this thread's. */
COLD_PATH static bool send_home(struct pool *pool, struct task *task)
{
    unsigned node = task->placement.node - 1U;
    if (pool->node_count == 0 || (self && self->pool == pool && self->cpu_slot->node == node))
        return false;
    share(pool, task, false);
    struct core_source *cores = pool->executor.cores;
    if (cores)
        cores->ask(cores, (struct core_request){.count = 1, .node = (uint8_t)(node + 1)});
    else if (!idle_wake_on(pool, node))
        idle_offer_work(pool);
    return true;
}

/* Whether a worker on that node is idle. If so, one is awake afterwards, or only naps. */
static bool leave_to_node(struct pool *pool, unsigned node)
{
    if (idle_wake_on(pool, node))
        return true;
    for (unsigned i = 0; i < pool->worker_count; i++)
        if (pool->workers[i].cpu_slot->node == node && atomic_load(&pool->workers[i].idle))
            return true;
    return false;
}

bool pool_may_take_from(const struct worker *worker, unsigned node)
{
    const struct cpu_slot *cpu_slot = worker->cpu_slot;
    if (node == cpu_slot->node)
        return true;
    return cpu_slot->lent ? cpu_slot->lent->node == node + 1 : !leave_to_node(worker->pool, node);
}

struct task *pool_take_stranded(struct worker *worker)
{
    struct pool *pool = worker->pool;
    struct task *task = NULL;
    for (unsigned i = 0; !task && i < pool->node_count; i++) {
        unsigned node = (worker->turn + i) % pool->node_count;
        if (!fair_queue_has_for_node(&pool->queue, node) || !pool_may_take_from(worker, node))
            continue;
        lock_take(&pool->queue.lock);
        task = fair_queue_take(&pool->queue, QUEUED_ON_NODE, node, false);
        lock_drop(&pool->queue.lock);
    }
    return slice_enter(worker, task);
}

static struct task *take_from_outside(struct worker *worker)
{
    struct fair_queue *queue = &worker->pool->queue;
    if (likely(!(fair_queue_kinds(queue) & (QUEUED_NORMAL | QUEUED_ON_NODE))))
        return NULL;
    lock_take(&queue->lock);
    struct task *task = fair_queue_take_of(queue, worker->flow, worker->cpu_slot->node);
    lock_drop(&queue->lock);
    return task;
}

/* Choosing a job */

static void push_own(struct worker *worker, struct task *task)
{
    if (!deque_push(task->kind == TASK_CHILD ? &worker->children : &worker->jobs, task))
        share(worker->pool, task, false);
}

/* One that has nothing else to do takes up the task's flow. */
static bool may_keep(struct worker *worker, struct task *task, enum readiness readiness)
{
    if (task->flow != worker->flow && readiness == READY_NEXT && !worker_has_tasks(worker) &&
        !fair_queue_kinds(&worker->pool->queue))
        slice_enter(worker, task);
    return task->flow == worker->flow && readiness != READY_SHARED;
}

OWN_PATH static void ready_elsewhere(struct pool *pool, struct task *task, enum readiness readiness)
{
    struct worker *worker = self;
    bool is_plain = readiness != READY_YIELDED && task_priority(task) == PHL_PRIORITY_NORMAL;
    if (is_plain && task->placement.node && send_home(pool, task))
        return;
    if (!is_plain || !worker || worker->pool != pool || !may_keep(worker, task, readiness))
        share(pool, task, readiness == READY_YIELDED);
    else if (readiness == READY_NEXT && !worker->next) {
        worker->next = task;
        return;
    } else
        push_own(worker, task);
    idle_offer_work(pool);
}

HOT_PATH static void pool_ready(struct scheduler *scheduler, struct task *task,
                                enum readiness readiness)
{
    struct pool *pool = container_of(scheduler, struct pool, executor.scheduler);
    struct worker *worker = self;
    /* GCC would merge two tests into one wide load, which has to wait for the narrow stores. */
    int wishes = task_priority(task) | task->placement.node;
    if (likely(worker && worker->pool == pool && !wishes && task->flow == worker->flow)) {
        if (readiness == READY_NOW &&
            likely(task->kind == TASK_CHILD && deque_push(&worker->children, task))) {
            idle_offer_work(pool);
            return;
        }
        if (readiness == READY_NEXT && !worker->next) {
            worker->next = task;
            return;
        }
    }
    ready_elsewhere(pool, task, readiness);
}

static struct task *take_next(struct worker *worker)
{
    struct task *task = worker->next;
    worker->next = NULL;
    return task;
}

/* The job that was to run next must not wait behind another's long step. */
static struct task *run_instead(struct worker *worker, struct task *task)
{
    if (task && worker->next) {
        push_own(worker, take_next(worker));
        idle_offer_work(worker->pool);
    }
    return task;
}

/* A worker that keeps refilling its deque from a ring must not keep its flow's other jobs waiting.
 */
static struct task *take_client_job(struct worker *worker)
{
    struct task *task = NULL;
    if (++worker->client_takes % SHARED_PERIOD == 0)
        task = take_from_outside(worker);
    if (!task)
        task = deque_take(&worker->jobs);
    return task ? task : take_from_outside(worker);
}

struct task *pool_take_urgent(struct worker *worker)
{
    struct task *task = NULL;
    if (unlikely(fair_queue_has_rival(&worker->pool->queue, worker->flow) ||
                 (worker->timed_since | worker->wary_until)))
        task = run_instead(worker, slice_choose(worker));
    if (!task)
        task = take_next(worker);
    if (!task)
        task = deque_pop(&worker->children);
    return task ? task : take_client_job(worker);
}

OWN_PATH struct task *pool_admit(struct worker *worker, bool *admitted)
{
    struct ingress *ingress = worker->pool->ingress;
    *admitted = ingress->poll(ingress);
    struct task *task = *admitted ? pool_take_urgent(worker) : NULL;
    worker->fruitless = *admitted && !task;
    return task;
}

struct task *pool_take_patient(struct worker *worker)
{
    struct task *task = take_shared(worker, QUEUED_LOW);
    return task ? task : take_shared(worker, QUEUED_YIELDED);
}

static bool source_has_job(struct worker *worker, unsigned source)
{
    if (source < QUEUED_KINDS)
        return fair_queue_kinds(&worker->pool->queue) & 1U << source;
    if (source == ABSENT)
        return atomic_load_explicit(&worker->pool->has_absent_tasks, memory_order_relaxed);
    return deque_length(source == OWN_JOBS ? &worker->jobs : &worker->children) > 0;
}

/* Taking the oldest unfolds a tree of jobs breadth first, so it is rarer the more there are. */
static struct task *take_child(struct worker *worker)
{
    struct deque *children = &worker->children;
    int64_t top = atomic_load_explicit(&children->top, memory_order_relaxed);
    worker->oldest_waits = top == worker->oldest_child ? worker->oldest_waits + 1 : 0;
    worker->oldest_child = top;
    bool overdue = worker->oldest_waits > CHILD_PATIENCE * deque_length(children);
    return overdue ? deque_take(children) : deque_pop(children);
}

static struct task *take_from_absent(struct worker *worker)
{
    struct pool *pool = worker->pool;
    struct task *task = NULL;
    atomic_store(&pool->has_absent_tasks, false);
    for (unsigned i = 0; !task && i < pool->worker_count; i++) {
        struct worker *other = &pool->workers[(worker->turn + i) % pool->worker_count];
        if (atomic_load(&other->absent) && !(task = deque_take(&other->jobs)))
            task = deque_take(&other->children);
    }
    if (task)
        atomic_store(&pool->has_absent_tasks, true);
    return slice_enter(worker, task);
}

static struct task *take_from_source(struct worker *worker, unsigned source)
{
    if (source == ABSENT)
        return take_from_absent(worker);
    if (1U << source == QUEUED_ON_NODE && !worker->timed_since)
        return pool_take_stranded(worker);
    if (source < QUEUED_KINDS)
        return take_shared(worker, 1U << source);
    return source == OWN_JOBS ? deque_take(&worker->jobs) : take_child(worker);
}

/* So that nothing starves: a job from one of the sources that have had one for a whole period. */
OWN_PATH static struct task *take_neglected(struct worker *worker)
{
    struct ingress *ingress = worker->pool->ingress;
    unsigned waiting = 0;
    for (unsigned source = 0; source < SOURCES; source++)
        waiting |= (unsigned)source_has_job(worker, source) << source;
    unsigned due = waiting & worker->neglected;
    worker->neglected = waiting;
    ingress->poll(ingress);

    struct task *task = NULL;
    for (unsigned i = 0; due && !task && i < SOURCES; i++) {
        unsigned source = ++worker->turn % SOURCES;
        if (due & 1U << source)
            task = take_from_source(worker, source);
    }
    if (!task && (fair_queue_kinds(&worker->pool->queue) & QUEUED_HIGH) && worker->next)
        task = take_next(worker);
    return run_instead(worker, task);
}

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
    self = NULL;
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
    self = NULL;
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
    struct worker *worker = self = &pool->workers[cpu_slot->index];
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
    count_step(self); /* the others take it for busy, and not for stuck */
    slice_keep_time(self);
    self->has_looked_up = true;
    if (is_occupied && self->seems_idle)
        stop_seeming_idle(self);
    bool others_are_free = atomic_load(&pool->searching) > 0 || atomic_load(&pool->wakeable) > 0;
    if (!others_are_free && atomic_load(&pool->queue.is_urgent) &&
        fair_queue_has_rival(&pool->queue, self->flow))
        return NEED_AT_ONCE;
    return self->next || worker_is_recalled(self) || (!others_are_free && pool_has_task(pool))
               ? NEED_SOON
               : NEED_NONE;
}

static void pool_charge(struct executor *executor, int64_t nanoseconds)
{
    (void)executor;
    self->uncharged += nanoseconds;
}

static void pool_set_interrupt(struct executor *executor, struct work *interrupt)
{
    (void)executor;
    lock_take(&self->interrupt_lock);
    self->interrupt = interrupt;
    lock_drop(&self->interrupt_lock);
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
    interrupt_one(pool);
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
