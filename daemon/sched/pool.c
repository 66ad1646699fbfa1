#include "daemon/sched/pool.h"

#include "daemon/core/clock.h"
#include "daemon/core/worker.h"

#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>

enum {
    FAIR_PERIOD = 48,    /* steps between looks at the feed and at what has been passed over */
    CHILD_PATIENCE = 16, /* fair steps that the oldest child waits, for each in its deque */
    SHARED_PERIOD = 8, /* takes from its own deque of jobs, one of which looks at the shared list */
    SHORT_LINE = 64,   /* jobs of other owners that one may queue behind */
    OWN_JOBS = SHARED_QUEUES,
    OWN_CHILDREN,
    HOMES,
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

OWN_PATH static void append(struct shared_list *list, struct job *job)
{
    lock_take(&list->lock);
    fair_list_append(&list->jobs, job);
    /* Sequentially consistent: a worker that is going to sleep sees this, or is seen and woken. */
    atomic_store(&list->filled, true);
    lock_drop(&list->lock);
}

static void share(struct pool *pool, enum shared_queue queue, struct job *job)
{
    append(&pool->shared[queue], job);
}

static struct job *take_from(struct shared_list *list)
{
    if (likely(!atomic_load_explicit(&list->filled, memory_order_relaxed)))
        return NULL;
    lock_take(&list->lock);
    struct job *job = fair_list_take(&list->jobs);
    if (!list->jobs.last)
        atomic_store_explicit(&list->filled, false, memory_order_relaxed);
    lock_drop(&list->lock);
    return job;
}

static struct job *take_shared(struct pool *pool, enum shared_queue queue)
{
    return take_from(&pool->shared[queue]);
}

/* NUMA nodes */

/* The shared list for a job of normal priority. */
static struct shared_list *list_for(struct pool *pool, const struct job *job)
{
    return job->place.node && pool->home_count > 0 ? &pool->homes[job->place.node - 1]
                                                   : &pool->shared[SHARED_NORMAL];
}

/* Returns false if the job prefers no other node than this thread's. */
COLD_PATH static bool send_home(struct pool *pool, struct job *job)
{
    unsigned node = job->place.node - 1U;
    if (pool->home_count == 0 || (self && self->pool == pool && self->seat->node == node))
        return false;
    append(&pool->homes[node], job);
    if (!idle_wake_on(pool, node))
        idle_offer_work(pool);
    return true;
}

bool pool_leave_to_node(struct pool *pool, unsigned node)
{
    if (idle_wake_on(pool, node))
        return true;
    for (unsigned i = 0; i < pool->worker_count; i++)
        if (pool->workers[i].seat->node == node && atomic_load(&pool->workers[i].idle))
            return true;
    return false;
}

struct job *pool_take_stranded(struct worker *worker)
{
    struct pool *pool = worker->pool;
    struct job *job = NULL;
    for (unsigned i = 0; !job && i < pool->home_count; i++) {
        unsigned node = (worker->turn + i) % pool->home_count;
        if (atomic_load(&pool->homes[node].filled) && !pool_leave_to_node(pool, node))
            job = take_from(&pool->homes[node]);
    }
    return job;
}

static struct job *take_from_outside(struct worker *worker)
{
    struct pool *pool = worker->pool;
    struct job *job = pool->home_count > 0 ? take_from(&pool->homes[worker->seat->node]) : NULL;
    return job ? job : take_shared(pool, SHARED_NORMAL);
}

/* Choosing a job */

static bool push_client_job(struct worker *worker, struct job *job)
{
    if (job->owner != worker->favored) {
        if (deque_length(&worker->jobs) >= SHORT_LINE)
            return false;
        worker->favored = job->owner;
    }
    return deque_push(&worker->jobs, job);
}

static void push_own(struct worker *worker, struct job *job)
{
    if (!(job->parent ? deque_push(&worker->children, job) : push_client_job(worker, job)))
        append(list_for(worker->pool, job), job);
}

OWN_PATH static void ready_elsewhere(struct pool *pool, struct job *job, enum readiness readiness)
{
    struct worker *worker = self;
    if (readiness == READY_YIELDED)
        share(pool, SHARED_YIELDED, job);
    else if (job->priority != PHL_PRIORITY_NORMAL)
        share(pool, job->priority == PHL_PRIORITY_HIGH ? SHARED_HIGH : SHARED_LOW, job);
    else if (job->place.node && send_home(pool, job))
        return;
    else if (!worker || worker->pool != pool)
        share(pool, SHARED_NORMAL, job);
    else if (readiness == READY_NEXT && !worker->next) {
        worker->next = job;
        return;
    } else
        push_own(worker, job);
    idle_offer_work(pool);
}

HOT_PATH static void pool_ready(struct scheduler *scheduler, struct job *job,
                                enum readiness readiness)
{
    struct pool *pool = container_of(scheduler, struct pool, executor.scheduler);
    struct worker *worker = self;
    /* GCC would merge two tests into one wide load, which has to wait for the narrow stores. */
    int wishes = job->priority | job->place.node;
    if (likely(worker && worker->pool == pool && !wishes)) {
        if (readiness == READY_NOW && likely(job->parent && deque_push(&worker->children, job))) {
            idle_offer_work(pool);
            return;
        }
        if (readiness == READY_NEXT && !worker->next) {
            worker->next = job;
            return;
        }
    }
    ready_elsewhere(pool, job, readiness);
}

static struct job *take_next(struct worker *worker)
{
    struct job *job = worker->next;
    worker->next = NULL;
    return job;
}

/* The job that was to run next must not wait behind another's long step. */
static struct job *run_instead(struct worker *worker, struct job *job)
{
    if (job && worker->next) {
        push_own(worker, take_next(worker));
        idle_offer_work(worker->pool);
    }
    return job;
}

/* A worker that keeps refilling its deque from one ring must not keep the other clients waiting. */
static struct job *take_client_job(struct worker *worker)
{
    struct job *job = NULL;
    if (++worker->client_takes % SHARED_PERIOD == 0)
        job = take_from_outside(worker);
    if (!job)
        job = deque_take(&worker->jobs);
    return job ? job : take_from_outside(worker);
}

static struct job *take_admitted(struct worker *worker)
{
    struct job *job = run_instead(worker, take_shared(worker->pool, SHARED_HIGH));
    if (!job)
        job = take_next(worker);
    if (!job)
        job = deque_pop(&worker->children);
    return job ? job : take_client_job(worker);
}

struct job *pool_take_urgent(struct worker *worker)
{
    struct job *job = take_admitted(worker);
    while (!job && worker_run_batch())
        job = take_admitted(worker);
    return job;
}

OWN_PATH struct job *pool_admit(struct worker *worker, bool *admitted)
{
    struct feed *feed = worker->pool->feed;
    *admitted = feed->poll(feed);
    struct job *job = *admitted ? pool_take_urgent(worker) : NULL;
    worker->fruitless = *admitted && !job;
    return job;
}

struct job *pool_take_patient(struct worker *worker)
{
    struct job *job = take_shared(worker->pool, SHARED_LOW);
    return job ? job : take_shared(worker->pool, SHARED_YIELDED);
}

static bool source_has_job(struct worker *worker, unsigned source)
{
    if (source < SHARED_QUEUES)
        return atomic_load_explicit(&worker->pool->shared[source].filled, memory_order_relaxed);
    if (source == HOMES)
        return pool_has_job_for_node(worker->pool);
    return deque_length(source == OWN_JOBS ? &worker->jobs : &worker->children) > 0;
}

/* Taking the oldest unfolds a tree of jobs breadth first, so it is rarer the more there are. */
static struct job *take_child(struct worker *worker)
{
    struct deque *children = &worker->children;
    int64_t top = atomic_load_explicit(&children->top, memory_order_relaxed);
    worker->oldest_waits = top == worker->oldest_child ? worker->oldest_waits + 1 : 0;
    worker->oldest_child = top;
    bool overdue = worker->oldest_waits > CHILD_PATIENCE * deque_length(children);
    return overdue ? deque_take(children) : deque_pop(children);
}

static struct job *take_from_source(struct worker *worker, unsigned source)
{
    if (source < SHARED_QUEUES)
        return take_shared(worker->pool, source);
    if (source == HOMES)
        return pool_take_stranded(worker);
    return source == OWN_JOBS ? deque_take(&worker->jobs) : take_child(worker);
}

/* So that nothing starves: a job from one of the sources that have had one for a whole period. */
OWN_PATH static struct job *take_neglected(struct worker *worker)
{
    struct feed *feed = worker->pool->feed;
    unsigned waiting = 0;
    for (unsigned source = 0; source < SOURCES; source++)
        waiting |= (unsigned)source_has_job(worker, source) << source;
    unsigned due = waiting & worker->neglected;
    worker->neglected = waiting;
    feed->poll(feed);

    struct job *job = NULL;
    for (unsigned i = 0; due && !job && i < SOURCES; i++) {
        unsigned source = ++worker->turn % SOURCES;
        if (due & 1U << source)
            job = take_from_source(worker, source);
    }
    if (!job && source_has_job(worker, SHARED_HIGH) && worker->next)
        job = take_next(worker);
    return run_instead(worker, job);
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
OWN_PATH static void run_timed(struct worker *worker, struct job *job)
{
    uint64_t start = now_ns();
    job_run(job);
    if (now_ns() - start < LONG_JOB_NS)
        worker->long_jobs = 0;
    else if (worker->long_jobs < LONG_STREAK)
        worker->long_jobs++;
    worker_set_unhurried(worker, worker->long_jobs == LONG_STREAK);
}

/* Its jobs go to those who stay. `taken` is one that it has just taken, or NULL. */
COLD_PATH static void leave(struct worker *worker, struct job *taken)
{
    struct pool *pool = worker->pool;
    self = NULL;
    if (taken)
        pool_ready(&pool->executor.scheduler, taken, READY_NOW);
    while (worker_run_batch())
        continue;
    for (struct job *job; (job = take_next(worker)) || (job = deque_take(&worker->children)) ||
                          (job = deque_take(&worker->jobs));)
        append(list_for(pool, job), job);
    worker_pause();
    atomic_fetch_add(&pool->asleep, 1);
    idle_offer_work(pool);
}

HOT_PATH static void pool_work(struct executor *executor, const struct seat *seat)
{
    struct pool *pool = container_of(executor, struct pool, executor);
    struct worker *worker = self = &pool->workers[seat->index];
    atomic_fetch_sub(&pool->asleep, 1);
    struct job *job;
    for (uint64_t steps = worker->steps + 1, until_fair = FAIR_PERIOD;; steps++) {
        job = NULL;
        if (unlikely(--until_fair == 0)) {
            until_fair = FAIR_PERIOD;
            offer_core(worker);
            job = take_neglected(worker);
        }
        if (!job)
            job = pool_take_urgent(worker);
        if (!job && !worker->fruitless)
            job = pool_admit(worker, &(bool){0});
        if (!job)
            job = idle_find_job(worker);
        /* After the take, so that it starts no job that was submitted since it was recalled. */
        if (!job || atomic_load_explicit(&seat->executor, memory_order_relaxed) != executor)
            break;
        atomic_store_explicit(&worker->steps, steps, memory_order_relaxed);
        if (unlikely(until_fair == FAIR_PERIOD / 2) && !job->parent)
            run_timed(worker, job);
        else
            job_run(job);
    }
    leave(worker, job);
}

static void pool_recall(struct executor *executor, const struct seat *seat)
{
    idle_wake(&container_of(executor, struct pool, executor)->workers[seat->index]);
}

static void pool_feed_woke(struct executor *executor)
{
    idle_offer_work(container_of(executor, struct pool, executor));
}

static void pool_free(struct executor *executor)
{
    struct pool *pool = container_of(executor, struct pool, executor);
    if (pool->workers != MAP_FAILED)
        munmap(pool->workers, pool->worker_count * sizeof *pool->workers);
    free(pool->homes);
    free(pool);
}

static bool never(struct feed *feed)
{
    (void)feed;
    return false;
}

static unsigned none(struct feed *feed)
{
    (void)feed;
    return 0;
}

static bool always(struct feed *feed)
{
    (void)feed;
    return true;
}

struct executor *pool_new(const struct seat *seats, unsigned seat_count, unsigned node_count,
                          struct feed *feed)
{
    static struct feed no_feed = {.poll = never, .count_polled = none, .rest = always};
    struct pool *pool = aligned_alloc(alignof(struct pool), sizeof *pool);
    if (!pool)
        return NULL;
    *pool = (struct pool){
        .executor = {.scheduler.ready = pool_ready,
                     .description = "pool",
                     .work = pool_work,
                     .recall = pool_recall,
                     .feed_woke = pool_feed_woke,
                     .free = pool_free},
        .feed = feed ? feed : &no_feed,
        /* Zeros that cost nothing until the deques reach them. */
        .workers = mmap(NULL, seat_count * sizeof *pool->workers, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
        .worker_count = seat_count,
        .homes = aligned_alloc(alignof(struct shared_list), node_count * sizeof *pool->homes),
        .home_count = node_count > 1 ? node_count : 0,
        .asleep = seat_count,
    };
    if (pool->workers == MAP_FAILED || !pool->homes) {
        pool_free(&pool->executor);
        return NULL;
    }
    for (unsigned i = 0; i < node_count; i++)
        pool->homes[i] = (struct shared_list){0};
    for (unsigned i = 0; i < seat_count; i++) {
        pool->workers[i].pool = pool;
        pool->workers[i].seat = &seats[i];
    }
    return &pool->executor;
}
