#include "daemon/sched/pool.h"

#include "daemon/core/clock.h"
#include "daemon/core/worker.h"
#include "daemon/sched/crash.h"
#include "daemon/sched/topology.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    FAIR_PERIOD = 48,    /* steps between looks at the feed and at what has been passed over */
    CHILD_PATIENCE = 16, /* fair steps that the oldest child waits, for each in its deque */
    SHARED_PERIOD = 8, /* takes from its own deque of jobs, one of which looks at the shared list */
    SHORT_LINE = 64,   /* jobs of other owners that one may queue behind */
    OWN_JOBS = SHARED_QUEUES,
    OWN_CHILDREN,
    SOURCES,
};

enum {
    OFFER_NS = 300000,
    KEPT_NS = 1000000,
    KEPT_FACTOR = 16,
};

static _Thread_local struct worker *self;

OWN_PATH static void share(struct pool *pool, enum shared_queue queue, struct job *job)
{
    struct shared_list *list = &pool->shared[queue];
    lock_take(&list->lock);
    fair_list_append(&list->jobs, job);
    /* Sequentially consistent: a worker that is going to sleep sees this, or is seen and woken. */
    atomic_store(&list->filled, true);
    lock_drop(&list->lock);
}

static struct job *take_shared(struct pool *pool, enum shared_queue queue)
{
    struct shared_list *list = &pool->shared[queue];
    if (!atomic_load_explicit(&list->filled, memory_order_relaxed))
        return NULL;
    lock_take(&list->lock);
    struct job *job = fair_list_take(&list->jobs);
    if (!list->jobs.last)
        atomic_store_explicit(&list->filled, false, memory_order_relaxed);
    lock_drop(&list->lock);
    return job;
}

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
        share(worker->pool, SHARED_NORMAL, job);
}

HOT_PATH static void pool_ready(struct scheduler *scheduler, struct job *job,
                                enum readiness readiness)
{
    struct pool *pool = container_of(scheduler, struct pool, executor.scheduler);
    struct worker *worker = self;
    if (readiness == READY_YIELDED) {
        share(pool, SHARED_YIELDED, job);
    } else if (job->priority != PHL_PRIORITY_NORMAL) {
        share(pool, job->priority == PHL_PRIORITY_HIGH ? SHARED_HIGH : SHARED_LOW, job);
    } else if (!worker || worker->pool != pool) {
        share(pool, SHARED_NORMAL, job);
    } else if (readiness == READY_NEXT && !worker->next) {
        worker->next = job;
        return;
    } else {
        push_own(worker, job);
    }
    idle_offer_work(pool);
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
        job = take_shared(worker->pool, SHARED_NORMAL);
    if (!job)
        job = deque_take(&worker->jobs);
    return job ? job : take_shared(worker->pool, SHARED_NORMAL);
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

struct job *pool_take_patient(struct worker *worker)
{
    struct job *job = take_shared(worker->pool, SHARED_LOW);
    return job ? job : take_shared(worker->pool, SHARED_YIELDED);
}

static bool source_has_job(struct worker *worker, unsigned source)
{
    if (source < SHARED_QUEUES)
        return atomic_load_explicit(&worker->pool->shared[source].filled, memory_order_relaxed);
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

HOT_PATH static void *work(void *context)
{
    struct worker *worker = self = context;
    struct crash_stack stack;
    crash_stack_use(&stack);
    worker_enter(worker->index);
    sem_post(&worker->pool->entered);
    for (uint64_t steps = 1, until_fair = FAIR_PERIOD;; steps++) {
        struct job *job = NULL;
        if (--until_fair == 0) {
            until_fair = FAIR_PERIOD;
            offer_core(worker);
            job = take_neglected(worker);
        }
        if (!job)
            job = pool_take_urgent(worker);
        if (!job && worker->pool->feed->poll(worker->pool->feed))
            job = pool_take_urgent(worker);
        if (!job)
            job = idle_find_job(worker);
        if (!job)
            break;
        atomic_store_explicit(&worker->steps, steps, memory_order_relaxed);
        job_run(job);
    }
    worker_leave();
    crash_stack_drop(&stack);
    return NULL;
}

static int start_worker(struct worker *worker)
{
    int error = thread_start_on(worker->cpu, work, worker, &worker->thread);
    if (error)
        return error;
    char name[16];
    (void)snprintf(name, sizeof name, "worker %u", worker->index % 100000);
    pthread_setname_np(worker->thread, name);
    return 0;
}

static void pool_free(struct executor *executor)
{
    struct pool *pool = container_of(executor, struct pool, executor);
    atomic_store(&pool->stopping, true);
    idle_wake_all(pool);
    for (unsigned i = 0; i < pool->started; i++)
        pthread_join(pool->workers[i].thread, NULL);
    munmap(pool->workers, executor->workers * sizeof *pool->workers);
    sem_destroy(&pool->entered);
    free(pool);
}

static void pool_feed_woke(struct executor *executor)
{
    idle_offer_work(container_of(executor, struct pool, executor));
}

static int start_pool(unsigned count, const int *cpus, unsigned cpu_count, struct feed *feed,
                      struct executor **executor)
{
    struct pool *pool = aligned_alloc(alignof(struct pool), sizeof *pool);
    /* Zeros that cost nothing until the deques reach them. */
    struct worker *workers = pool ? mmap(NULL, count * sizeof *workers, PROT_READ | PROT_WRITE,
                                         MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                                  : MAP_FAILED;
    if (workers == MAP_FAILED) {
        free(pool);
        return -ENOMEM;
    }
    *pool = (struct pool){
        .executor = {.scheduler.ready = pool_ready,
                     .description = "pool",
                     .workers = count,
                     .feed_woke = pool_feed_woke,
                     .free = pool_free},
        .feed = feed,
        .workers = workers,
    };
    for (unsigned i = 0; i < count; i++) {
        workers[i].pool = pool;
        workers[i].index = i;
        workers[i].cpu = cpus[i % cpu_count];
    }
    sem_init(&pool->entered, 0, 0);
    for (; pool->started < count; pool->started++) {
        int error = start_worker(&workers[pool->started]);
        if (error) {
            pool_free(&pool->executor);
            return error;
        }
    }
    for (unsigned i = 0; i < count; i++)
        TEMP_FAILURE_RETRY(sem_wait(&pool->entered));
    *executor = &pool->executor;
    return 0;
}

int pool_new(unsigned workers, struct feed *feed, struct executor **executor)
{
    int *cpus;
    int cpu_count = topology_cpus(&cpus);
    if (cpu_count < 0)
        return cpu_count;
    if (workers == 0) {
        unsigned quota = topology_quota("/proc/self");
        workers = quota > 0 && quota < (unsigned)cpu_count ? quota : (unsigned)cpu_count;
    }
    int error = start_pool(workers, cpus, (unsigned)cpu_count, feed, executor);
    free(cpus);
    return error;
}
