/*
 * The mutex guards everything, and is dropped while a task runs. Each flow has a queue, and a
 * user's flows take turns. Priorities are ignored.
 *
 * All threads may be blocked for any time. A job that fails before its start calls no kernel, and
 * must not keep its tickets that long, so it goes to its executor to end. To hear of the failure, a
 * queued job has a waiter on its own outcome. Whoever takes that waiter off controls the job.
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

enum {
    THREADS_MAX = 1 << 14
};

/* A task that waits in its flow's queue, or in `runnable`. */
struct entry {
    GList link;
    GQueue *list; /* NULL once it has left both */
    struct blocking *blocking;
    struct task *task;
    struct flow_queue *queue;
    struct waiter waiter;
    bool is_watched; /* the job has not started, and the waiter has been subscribed */
};

/* A user's flows that have tasks. Those in `unserved` occupy no thread, and go first. */
struct user_queues {
    GQueue unserved, served;
    unsigned held;
};

struct flow_queue {
    GList link;
    GQueue *rotation; /* the list of its user's that it is in, or NULL */
    GQueue entries;
    unsigned held;            /* its threads, and its tasks in `runnable` */
    struct user_queues *user; /* fixed while the flow has tasks or threads */
    struct user_queues as_user;
};

struct blocking {
    struct scheduler scheduler;
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    GQueue runnable;
    struct core_source *source; /* in a host, and otherwise NULL */
    unsigned first_index, per_user;
    unsigned entered;
    unsigned idle_threads;
    bool stopping;
    GArray *threads;
    struct flow_queue queues[FLOWS]; /* a page of them is first touched when a flow needs it */
};

static void move_entry(struct entry *entry, GQueue *list)
{
    if (entry->list)
        g_queue_unlink(entry->list, &entry->link);
    if ((entry->list = list))
        g_queue_push_tail_link(list, &entry->link);
}

/* Puts a flow's queue in the right list of its user's. It follows each change of the queue. */
static void requeue(struct flow_queue *queue)
{
    GQueue *rotation = !queue->entries.head ? NULL
                       : queue->held > 0    ? &queue->user->served
                                            : &queue->user->unserved;
    if (queue->rotation == rotation)
        return;
    if (queue->rotation)
        g_queue_unlink(queue->rotation, &queue->link);
    queue->link.data = queue;
    if ((queue->rotation = rotation))
        g_queue_push_tail_link(rotation, &queue->link);
}

static void start_first(struct blocking *blocking, GQueue *rotation)
{
    struct flow_queue *queue = g_queue_pop_head_link(rotation)->data;
    queue->rotation = NULL;
    queue->held++;
    queue->user->held++;
    move_entry(queue->entries.head->data, &blocking->runnable);
    requeue(queue);
}

static void release(struct flow_queue *queue)
{
    queue->held--;
    queue->user->held--;
    requeue(queue);
}

static void add_thread(struct blocking *blocking);

/* In the daemon: makes as many of the user's tasks runnable as the user may have threads. */
static void start_due(struct blocking *blocking, struct user_queues *user)
{
    while (!blocking->source) {
        if (user->unserved.head && user->held < blocking_most_for_user(blocking->per_user))
            start_first(blocking, &user->unserved);
        else if (user->served.head && user->held < blocking->per_user)
            start_first(blocking, &user->served);
        else
            return;
        if (blocking->runnable.length > blocking->idle_threads)
            add_thread(blocking);
        pthread_cond_signal(&blocking->changed);
    }
}

static void send_to_executor(struct task *task, enum readiness readiness)
{
    struct scheduler *scheduler = schedulers[task->placement.executor];
    scheduler->ready(scheduler, task, readiness);
}

static void failed_while_queued(struct work *work)
{
    struct entry *entry = container_of(work, struct entry, waiter.work);
    struct blocking *blocking = entry->blocking;
    struct task *task = entry->task;
    pthread_mutex_lock(&blocking->mutex);
    GQueue *list = entry->list;
    move_entry(entry, NULL);
    if (list == &blocking->runnable) {
        release(entry->queue);
        start_due(blocking, entry->queue->user);
    } else if (list) {
        requeue(entry->queue);
    }
    pthread_mutex_unlock(&blocking->mutex);
    free(entry);
    send_to_executor(task, READY_NOW);
}

/* Runs the first runnable task, unless it has just failed and so is left to its waiter. */
static void run_one(struct blocking *blocking)
{
    struct entry *entry = blocking->runnable.head->data;
    struct flow_queue *queue = entry->queue;
    struct task *task = entry->task;
    move_entry(entry, NULL);
    if (!entry->is_watched || outcome_unsubscribe(&job_of_task(task)->outcome, &entry->waiter)) {
        free(entry);
        blocking->idle_threads--;
        pthread_mutex_unlock(&blocking->mutex);
        task_run(task);
        worker_report_completions();
        quota_return_credit();
        worker_run_wake_hook();
        pthread_mutex_lock(&blocking->mutex);
        blocking->idle_threads++;
    }
    release(queue);
    start_due(blocking, queue->user);
}

/* A host has one user, and the daemon has judged that it may have this thread. */
void blocking_run_one(struct scheduler *scheduler)
{
    struct blocking *blocking = container_of(scheduler, struct blocking, scheduler);
    struct user_queues *user = &blocking->queues->as_user;
    pthread_mutex_lock(&blocking->mutex);
    GQueue *rotation = user->unserved.head ? &user->unserved : &user->served;
    if (rotation->head) {
        start_first(blocking, rotation);
        run_one(blocking);
    }
    pthread_mutex_unlock(&blocking->mutex);
}

static void *thread_main(void *context)
{
    struct blocking *blocking = context;
    struct crash_stack stack;
    crash_stack_use(&stack);
    pthread_setname_np(pthread_self(), "blocking");
    pthread_mutex_lock(&blocking->mutex);
    unsigned index = blocking->first_index + blocking->entered++;
    pthread_mutex_unlock(&blocking->mutex);
    this_worker.may_block = true;
    worker_enter(index);
    worker_sleeps(); /* the watchdog must ignore these steps, which may take any time */

    pthread_mutex_lock(&blocking->mutex);
    while (!blocking->stopping) {
        if (blocking->runnable.head)
            run_one(blocking);
        else
            pthread_cond_wait(&blocking->changed, &blocking->mutex);
    }
    pthread_mutex_unlock(&blocking->mutex);
    worker_leave();
    crash_stack_drop(&stack);
    return NULL;
}

/* The caller may be the event loop, and its signals must not interrupt a kernel's system call. */
static void add_thread(struct blocking *blocking)
{
    static const int numbers[] = {SIGTERM, SIGINT, SIGHUP};
    sigset_t signals;
    sigset_t before;
    sigemptyset(&signals);
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        sigaddset(&signals, numbers[i]);
    pthread_sigmask(SIG_BLOCK, &signals, &before);
    pthread_t thread;
    if (blocking->threads->len < THREADS_MAX &&
        thread_start_on(CPU_ANY, thread_main, blocking, &thread) == 0) {
        g_array_append_val(blocking->threads, thread);
        blocking->idle_threads++;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/* Returns false if the job has failed before its start, or if no thread can be started. */
static bool enqueue(struct blocking *blocking, struct entry *entry)
{
    if (!blocking->source && blocking->threads->len == 0)
        add_thread(blocking);
    if ((blocking->threads->len == 0 && !blocking->source) ||
        (entry->is_watched &&
         !outcome_subscribe(&job_of_task(entry->task)->outcome, &entry->waiter)))
        return false;
    uint16_t flow = entry->task->flow;
    struct flow_queue *queue = entry->queue = &blocking->queues[flow];
    if (!queue->entries.head && queue->held == 0)
        queue->user = &blocking->queues[blocking->source ? 0 : flow_user(flow)].as_user;
    move_entry(entry, &queue->entries);
    requeue(queue);
    start_due(blocking, queue->user);
    return true;
}

/* A task that cannot be queued goes to its executor: better to block a worker than never run. */
static void blocking_ready(struct scheduler *scheduler, struct task *task, enum readiness readiness)
{
    struct blocking *blocking = container_of(scheduler, struct blocking, scheduler);
    struct entry *entry = malloc(sizeof *entry);
    if (entry) {
        *entry = (struct entry){.link.data = entry,
                                .blocking = blocking,
                                .task = task,
                                .waiter.work.run = failed_while_queued,
                                .is_watched = task->kind != TASK_CALL &&
                                              job_state(job_of_task(task)) == JOB_QUEUED};
        pthread_mutex_lock(&blocking->mutex);
        bool is_queued = enqueue(blocking, entry);
        pthread_mutex_unlock(&blocking->mutex);
        if (is_queued && blocking->source)
            blocking->source->ask(blocking->source, (struct core_request){.count = 1});
        if (is_queued)
            return;
        free(entry);
    }
    send_to_executor(task, readiness);
}

struct scheduler *blocking_new(unsigned first_index, unsigned per_user)
{
    struct blocking *blocking = calloc(1, sizeof *blocking);
    if (!blocking)
        return NULL;
    blocking->scheduler.ready = blocking_ready;
    blocking->first_index = first_index;
    blocking->per_user = per_user;
    blocking->threads = g_array_new(false, false, sizeof(pthread_t));
    pthread_mutex_init(&blocking->mutex, NULL);
    pthread_cond_init(&blocking->changed, NULL);
    return &blocking->scheduler;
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
    struct blocking *blocking = container_of(scheduler, struct blocking, scheduler);
    pthread_mutex_lock(&blocking->mutex);
    unsigned count = blocking->threads->len;
    pthread_mutex_unlock(&blocking->mutex);
    return count;
}

void blocking_free(struct scheduler *scheduler)
{
    if (!scheduler)
        return;
    struct blocking *blocking = container_of(scheduler, struct blocking, scheduler);
    pthread_mutex_lock(&blocking->mutex);
    blocking->stopping = true;
    pthread_cond_broadcast(&blocking->changed);
    pthread_mutex_unlock(&blocking->mutex);
    for (unsigned i = 0; i < blocking->threads->len; i++)
        pthread_join(g_array_index(blocking->threads, pthread_t, i), NULL);
    g_array_unref(blocking->threads);
    pthread_cond_destroy(&blocking->changed);
    free(blocking);
}
