/*
 * The mutex guards everything. Flows take turns, and priorities count for nothing here.
 *
 * The threads may all be blocked for any time. A job that fails before its start calls no kernel,
 * and must not keep its tickets that long, so it goes to its executor to end. While it is in line,
 * whoever takes its waiter off its outcome owns it.
 */
#include "daemon/runtime/sched/blocking.h"

#include "daemon/runtime/job/lifecycle.h"
#include "daemon/runtime/job/worker.h"
#include "daemon/runtime/task/flow.h"
#include "daemon/runtime/thread/crash.h"
#include "daemon/runtime/thread/thread.h"

#include <glib.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>

enum {
    THREADS_MAX = 1 << 14
};

/* A job that waits in its flow's line, or among those that may run. */
struct entry {
    GList link;
    GQueue *list; /* NULL once it has left both */
    struct blocking *pool;
    struct task *task;
    struct line *line;
    struct waiter waiter;
    bool is_watched; /* the job has not started, and the waiter has been subscribed */
};

/* The lines that have jobs take turns. Those whose flows hold no thread go first. */
struct user_lines {
    GQueue unserved, served;
    unsigned held;
};

struct line {
    GList link;
    GQueue *turns; /* the list of its user's that it is in, or NULL */
    GQueue entries;
    unsigned held;           /* threads, and those that its jobs among `runnable` will have */
    struct user_lines *user; /* it stays the same while the line has jobs or threads */
    struct user_lines as_user;
};

struct blocking {
    struct scheduler scheduler;
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    struct line *lines; /* by flow */
    GQueue runnable;
    struct core_source *source; /* or NULL */
    unsigned first_index, per_user;
    unsigned entered;
    unsigned free; /* of the threads: not in a job */
    bool stopping;
    GArray *threads;
};

#define LINES_SIZE (FLOWS * sizeof(struct line))

/*
 * A host may exit with canceled jobs still in their lines. LeakSanitizer, if the process has it,
 * looks for pointers only in the mappings that it is told of.
 */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): its own names */
__attribute__((weak)) void __lsan_register_root_region(const void *start, size_t size);
__attribute__((weak)) void __lsan_unregister_root_region(const void *start, size_t size);
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static void move(struct entry *entry, GQueue *list)
{
    if (entry->list)
        g_queue_unlink(entry->list, &entry->link);
    if ((entry->list = list))
        g_queue_push_tail_link(list, &entry->link);
}

/* Follows each change of a line. */
static void place_line(struct line *line)
{
    GQueue *turns = !line->entries.head ? NULL
                    : line->held > 0    ? &line->user->served
                                        : &line->user->unserved;
    if (line->turns == turns)
        return;
    if (line->turns)
        g_queue_unlink(line->turns, &line->link);
    line->link.data = line;
    if ((line->turns = turns))
        g_queue_push_tail_link(turns, &line->link);
}

static void start_first(struct blocking *pool, GQueue *turns)
{
    struct line *line = g_queue_pop_head_link(turns)->data;
    line->turns = NULL;
    line->held++;
    line->user->held++;
    move(line->entries.head->data, &pool->runnable);
    place_line(line);
}

static void release(struct line *line)
{
    line->held--;
    line->user->held--;
    place_line(line);
}

static void add_thread(struct blocking *pool);

/* In the daemon: makes those of the user's jobs runnable that may have a thread. */
static void start_due(struct blocking *pool, struct user_lines *user)
{
    while (!pool->source) {
        if (user->unserved.head && user->held < blocking_most_for_user(pool->per_user))
            start_first(pool, &user->unserved);
        else if (user->served.head && user->held < pool->per_user)
            start_first(pool, &user->served);
        else
            return;
        if (pool->runnable.length > pool->free)
            add_thread(pool);
        pthread_cond_signal(&pool->changed);
    }
}

static void send_to_executor(struct task *task, enum readiness readiness)
{
    struct scheduler *scheduler = schedulers[task->placement.executor];
    scheduler->ready(scheduler, task, readiness);
}

static void failed_in_line(struct work *work)
{
    struct entry *entry = container_of(work, struct entry, waiter.work);
    struct blocking *pool = entry->pool;
    struct task *task = entry->task;
    pthread_mutex_lock(&pool->mutex);
    GQueue *list = entry->list;
    move(entry, NULL);
    if (list == &pool->runnable) {
        release(entry->line);
        start_due(pool, entry->line->user);
    } else if (list) {
        place_line(entry->line);
    }
    pthread_mutex_unlock(&pool->mutex);
    free(entry);
    send_to_executor(task, READY_NOW);
}

/* A job that has just failed is left to its waiter. */
static void run_one(struct blocking *pool)
{
    struct entry *entry = pool->runnable.head->data;
    struct line *line = entry->line;
    struct task *task = entry->task;
    move(entry, NULL);
    if (!entry->is_watched || outcome_unsubscribe(&job_of_task(task)->outcome, &entry->waiter)) {
        free(entry);
        pool->free--;
        pthread_mutex_unlock(&pool->mutex);
        task_run(task);
        worker_report_completions();
        quota_return_credit();
        worker_run_wake_hook();
        pthread_mutex_lock(&pool->mutex);
        pool->free++;
    }
    release(line);
    start_due(pool, line->user);
}

/* A host has one user, and the daemon has judged that it may have this thread. */
void blocking_run_one(struct scheduler *scheduler)
{
    struct blocking *pool = container_of(scheduler, struct blocking, scheduler);
    struct user_lines *user = &pool->lines->as_user;
    pthread_mutex_lock(&pool->mutex);
    GQueue *turns = user->unserved.head ? &user->unserved : &user->served;
    if (turns->head) {
        start_first(pool, turns);
        run_one(pool);
    }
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
        if (pool->runnable.head)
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
    pthread_t thread;
    if (pool->threads->len < THREADS_MAX && thread_start_on(CPU_ANY, work, pool, &thread) == 0) {
        g_array_append_val(pool->threads, thread);
        pool->free++;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/* False if the job has failed before its start, or no thread will start. */
static bool admit(struct blocking *pool, struct entry *entry)
{
    if (!pool->source && pool->threads->len == 0)
        add_thread(pool);
    if ((pool->threads->len == 0 && !pool->source) ||
        (entry->is_watched &&
         !outcome_subscribe(&job_of_task(entry->task)->outcome, &entry->waiter)))
        return false;
    uint16_t flow = entry->task->flow;
    struct line *line = entry->line = &pool->lines[flow];
    if (!line->entries.head && line->held == 0)
        line->user = &pool->lines[pool->source ? 0 : flow_user(flow)].as_user;
    move(entry, &line->entries);
    place_line(line);
    start_due(pool, line->user);
    return true;
}

/* Without memory or a thread, to hold up a worker is better than never to run. */
static void blocking_ready(struct scheduler *scheduler, struct task *task, enum readiness readiness)
{
    struct blocking *pool = container_of(scheduler, struct blocking, scheduler);
    struct entry *entry = malloc(sizeof *entry);
    if (entry) {
        *entry = (struct entry){.link.data = entry,
                                .pool = pool,
                                .task = task,
                                .waiter.work.run = failed_in_line,
                                .is_watched = task->kind != TASK_CALL &&
                                              job_state(job_of_task(task)) == JOB_QUEUED};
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

struct scheduler *blocking_new(unsigned first_index, unsigned per_user)
{
    struct blocking *pool = calloc(1, sizeof *pool);
    if (!pool)
        return NULL;
    /* Zeros that cost nothing until a flow reaches them. */
    pool->lines =
        mmap(NULL, LINES_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pool->lines == MAP_FAILED) {
        free(pool);
        return NULL;
    }
    if (__lsan_register_root_region)
        __lsan_register_root_region(pool->lines, LINES_SIZE);
    pool->scheduler.ready = blocking_ready;
    pool->first_index = first_index;
    pool->per_user = per_user;
    pool->threads = g_array_new(false, false, sizeof(pthread_t));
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

unsigned blocking_thread_count(struct scheduler *scheduler)
{
    struct blocking *pool = container_of(scheduler, struct blocking, scheduler);
    pthread_mutex_lock(&pool->mutex);
    unsigned count = pool->threads->len;
    pthread_mutex_unlock(&pool->mutex);
    return count;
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
    for (unsigned i = 0; i < pool->threads->len; i++)
        pthread_join(g_array_index(pool->threads, pthread_t, i), NULL);
    g_array_unref(pool->threads);
    if (__lsan_unregister_root_region)
        __lsan_unregister_root_region(pool->lines, LINES_SIZE);
    munmap(pool->lines, LINES_SIZE);
    pthread_cond_destroy(&pool->changed);
    free(pool);
}
