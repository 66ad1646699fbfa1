/*
 * The mutex guards everything. Owners take turns, and priorities count for nothing here.
 *
 * The threads may all be blocked for any time. A job that fails before its start calls no kernel,
 * and must not keep its tickets that long, so it goes to its executor to end. While it is in line,
 * whoever takes its waiter off its outcome owns it.
 */
#include "daemon/sched/blocking.h"

#include "daemon/core/task.h"
#include "daemon/core/worker.h"
#include "daemon/sched/crash.h"
#include "daemon/sched/thread.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/queue.h>

/* A job in line. */
struct entry {
    struct blocking *pool;
    struct task *task;
    struct waiter waiter;
    bool is_watched;   /* the job has not started, and the waiter has been subscribed */
    struct line *line; /* NULL once it has left that */
    TAILQ_ENTRY(entry) link;
};

/* The jobs of an owner's lane. */
struct line {
    TAILQ_HEAD(, entry) entries;
    TAILQ_ENTRY(line) link;
};

struct blocking {
    struct scheduler scheduler;
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    struct line lines[OWNER_LANES];
    TAILQ_HEAD(, line) turns; /* the lines that are not empty */
    size_t job_count;
    struct core_source *source; /* or NULL */
    unsigned first_index, most;
    unsigned started, entered;
    unsigned free; /* of those that were started: not in a job */
    bool stopping;
    pthread_t threads[];
};

static void join_line(struct blocking *pool, struct entry *entry)
{
    struct line *line = entry->line = &pool->lines[entry->task->owner->lane];
    if (TAILQ_EMPTY(&line->entries))
        TAILQ_INSERT_TAIL(&pool->turns, line, link);
    TAILQ_INSERT_TAIL(&line->entries, entry, link);
    pool->job_count++;
}

static void leave_line(struct blocking *pool, struct entry *entry)
{
    TAILQ_REMOVE(&entry->line->entries, entry, link);
    if (TAILQ_EMPTY(&entry->line->entries))
        TAILQ_REMOVE(&pool->turns, entry->line, link);
    entry->line = NULL;
    pool->job_count--;
}

static void send_to_executor(struct task *task, enum readiness readiness)
{
    struct scheduler *scheduler = schedulers[task->place.executor];
    scheduler->ready(scheduler, task, readiness);
}

static void failed_in_line(struct work *work)
{
    struct entry *entry = container_of(work, struct entry, waiter.work);
    struct task *task = entry->task;
    pthread_mutex_lock(&entry->pool->mutex);
    if (entry->line)
        leave_line(entry->pool, entry);
    pthread_mutex_unlock(&entry->pool->mutex);
    free(entry);
    send_to_executor(task, READY_NOW);
}

/* NULL if the job whose turn it was has just failed. */
static struct task *take(struct blocking *pool)
{
    struct line *line = TAILQ_FIRST(&pool->turns);
    struct entry *entry = TAILQ_FIRST(&line->entries);
    // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it misses that TAILQ_REMOVE changes the head
    struct task *task = entry->task;
    TAILQ_REMOVE(&pool->turns, line, link);
    TAILQ_INSERT_TAIL(&pool->turns, line, link);
    leave_line(pool, entry);
    if (entry->is_watched && !outcome_unsubscribe(&job_of_task(task)->outcome, &entry->waiter))
        return NULL;
    free(entry);
    return task;
}

static void run_one(struct blocking *pool)
{
    struct task *task = take(pool);
    if (!task)
        return;
    pool->free--;
    pthread_mutex_unlock(&pool->mutex);
    task_run(task);
    worker_pause();
    quota_return_credit();
    worker_rings_alarm();
    pthread_mutex_lock(&pool->mutex);
    pool->free++;
}

void blocking_run_one(struct scheduler *scheduler)
{
    struct blocking *pool = container_of(scheduler, struct blocking, scheduler);
    pthread_mutex_lock(&pool->mutex);
    if (pool->job_count > 0)
        run_one(pool);
    pthread_mutex_unlock(&pool->mutex);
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

/* False if the job has failed before its start, or no thread will start. */
static bool admit(struct blocking *pool, struct entry *entry)
{
    if (pool->job_count >= pool->free && pool->started < pool->most)
        add_thread(pool);
    if ((pool->started == 0 && !pool->source) ||
        (entry->is_watched &&
         !outcome_subscribe(&job_of_task(entry->task)->outcome, &entry->waiter)))
        return false;
    join_line(pool, entry);
    pthread_cond_signal(&pool->changed);
    return true;
}

/* Without memory or a thread, to hold up a worker is better than never to run. */
static void blocking_ready(struct scheduler *scheduler, struct task *task, enum readiness readiness)
{
    struct blocking *pool = container_of(scheduler, struct blocking, scheduler);
    struct entry *entry = malloc(sizeof *entry);
    if (entry) {
        *entry = (struct entry){.pool = pool,
                                .task = task,
                                .waiter.work.run = failed_in_line,
                                .is_watched =
                                    task->kind != TASK_CALL && job_of_task(task)->stage == JOB_NEW};
        pthread_mutex_lock(&pool->mutex);
        bool admitted = admit(pool, entry);
        pthread_mutex_unlock(&pool->mutex);
        if (admitted && pool->source)
            pool->source->ask(pool->source, (struct core_request){.count = 1});
        if (admitted)
            return;
        free(entry);
    }
    send_to_executor(task, readiness);
}

struct scheduler *blocking_new(unsigned first_index, unsigned most_threads)
{
    struct blocking *pool = calloc(1, sizeof *pool + most_threads * sizeof *pool->threads);
    if (!pool)
        return NULL;
    pool->scheduler.ready = blocking_ready;
    pool->first_index = first_index;
    pool->most = most_threads;
    TAILQ_INIT(&pool->turns);
    for (size_t i = 0; i < OWNER_LANES; i++)
        TAILQ_INIT(&pool->lines[i].entries);
    pthread_mutex_init(&pool->mutex, NULL);
    pthread_cond_init(&pool->changed, NULL);
    return &pool->scheduler;
}

struct scheduler *blocking_new_on(struct core_source *threads)
{
    struct scheduler *scheduler = blocking_new(0, 0);
    if (scheduler)
        container_of(scheduler, struct blocking, scheduler)->source = threads;
    return scheduler;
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
