/* The mutex guards everything. Owners take turns, and priorities count for nothing here. */
#include "daemon/sched/blocking.h"

#include "daemon/core/worker.h"
#include "daemon/sched/crash.h"
#include "daemon/sched/fair_list.h"
#include "daemon/sched/thread.h"

#include <signal.h>
#include <stdlib.h>

struct blocking {
    struct scheduler scheduler;
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    struct fair_list jobs;
    size_t job_count;
    unsigned first_index, most;
    unsigned started, entered;
    unsigned free; /* of those that were started: not in a job */
    bool stopping;
    pthread_t threads[];
};

static void run_one(struct blocking *pool)
{
    struct job *job = fair_list_take(&pool->jobs);
    pool->job_count--;
    pool->free--;
    pthread_mutex_unlock(&pool->mutex);
    job_run(job);
    worker_run_batch();
    worker_pause();
    quota_return_credit();
    pthread_mutex_lock(&pool->mutex);
    pool->free++;
}

static void *work(void *context)
{
    struct blocking *pool = context;
    struct crash_stack stack;
    crash_stack_use(&stack);
    pthread_setname_np(pthread_self(), "blocking");
    pthread_mutex_lock(&pool->mutex);
    unsigned index = pool->first_index + pool->entered++;
    pthread_mutex_unlock(&pool->mutex);
    this_worker.may_block = true;
    worker_enter(index);
    worker_sleeps(); /* for good, as far as the watchdog knows: these steps may take any time */

    pthread_mutex_lock(&pool->mutex);
    while (!pool->stopping) {
        if (pool->job_count > 0)
            run_one(pool);
        else
            pthread_cond_wait(&pool->changed, &pool->mutex);
    }
    pthread_mutex_unlock(&pool->mutex);
    worker_leave();
    crash_stack_drop(&stack);
    return NULL;
}

/* The caller may be the event loop, and its signals must not interrupt a kernel's system call. */
static void add_thread(struct blocking *pool)
{
    static const int numbers[] = {SIGTERM, SIGINT, SIGHUP};
    sigset_t signals;
    sigset_t before;
    sigemptyset(&signals);
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        sigaddset(&signals, numbers[i]);
    pthread_sigmask(SIG_BLOCK, &signals, &before);
    if (thread_start_on(CPU_ANY, work, pool, &pool->threads[pool->started]) == 0) {
        pool->started++;
        pool->free++;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void blocking_ready(struct scheduler *scheduler, struct job *job, enum readiness readiness)
{
    struct blocking *pool = container_of(scheduler, struct blocking, scheduler);
    pthread_mutex_lock(&pool->mutex);
    if (pool->job_count >= pool->free && pool->started < pool->most)
        add_thread(pool);
    bool has_thread = pool->started > 0;
    if (has_thread) {
        fair_list_append(&pool->jobs, job);
        pool->job_count++;
        pthread_cond_signal(&pool->changed);
    }
    pthread_mutex_unlock(&pool->mutex);
    /* To hold up a worker is better than never to run. */
    if (!has_thread)
        schedulers[job->place.executor]->ready(schedulers[job->place.executor], job, readiness);
}

struct scheduler *blocking_new(unsigned first_index, unsigned most_threads)
{
    struct blocking *pool = calloc(1, sizeof *pool + most_threads * sizeof *pool->threads);
    if (!pool)
        return NULL;
    pool->scheduler.ready = blocking_ready;
    pool->first_index = first_index;
    pool->most = most_threads;
    pthread_mutex_init(&pool->mutex, NULL);
    pthread_cond_init(&pool->changed, NULL);
    return &pool->scheduler;
}

void blocking_free(struct scheduler *scheduler)
{
    if (!scheduler)
        return;
    struct blocking *pool = container_of(scheduler, struct blocking, scheduler);
    pthread_mutex_lock(&pool->mutex);
    pool->stopping = true;
    pthread_cond_broadcast(&pool->changed);
    pthread_mutex_unlock(&pool->mutex);
    for (unsigned i = 0; i < pool->started; i++)
        pthread_join(pool->threads[i], NULL);
    pthread_cond_destroy(&pool->changed);
    free(pool);
}
