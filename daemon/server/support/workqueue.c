#include "daemon/server/support/workqueue.h"

#include "daemon/runtime/job/worker.h"
#include "daemon/runtime/thread/thread.h"

#include <signal.h>

static void run_current(struct workqueue_thread *thread)
{
    for (struct work *work = thread->current_work, *next; work; work = next) {
        next = work->next;
        work->run(work);
        defer_run();
    }
    if (thread->current->run)
        thread->current->run(thread->current);
    defer_run();
    worker_report_completions();
    quota_return_credit();
    event_active(thread->ended, EV_READ, 0);
}

/* Returns false when the thread is to end. */
static bool await_item(struct workqueue_thread *thread)
{
    while (sem_wait(&thread->given) < 0)
        continue;
    return thread->current;
}

static void *work(void *context)
{
    struct workqueue_thread *thread = context;
    pthread_setname_np(pthread_self(), thread->queue->name);
    worker_enter(WORKER_UNLISTED);
    worker_sleeps();
    while (await_item(thread))
        run_current(thread);
    worker_leave();
    return NULL;
}

/* The new thread has all signals blocked. */
static bool start_thread(struct workqueue_thread *thread)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    int code = thread_start_on(CPU_ANY, work, thread, &thread->id);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return !code;
}

/* For when no thread can be started. To stall the loop is better than never to do the work. */
static void run_here(struct workqueue_thread *thread)
{
    struct offloader *own = offloader;
    offloader = NULL;
    run_current(thread);
    offloader = own;
}

static void start_next(struct workqueue_thread *thread)
{
    struct workqueue *queue = thread->queue;
    thread->current = STAILQ_FIRST(&queue->items);
    if (thread->current)
        STAILQ_REMOVE_HEAD(&queue->items, link);
    else if (queue->deferred.first)
        thread->current = &queue->deferred_done;
    else
        return;
    queue->working++;
    thread->current_work = queue->deferred.first;
    queue->deferred = (struct worklist){0};
    if (!thread->has_started)
        thread->has_started = start_thread(thread);
    if (thread->has_started)
        sem_post(&thread->given);
    else
        event_active(thread->ended, EV_WRITE, 0); /* later, since the caller may hold a lock */
}

static void use_idle_threads(struct workqueue *queue)
{
    for (unsigned i = 0; i < queue->thread_count; i++)
        if (!queue->threads[i].current)
            start_next(&queue->threads[i]);
}

static void ended(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    struct workqueue_thread *thread = context;
    struct workqueue *queue = thread->queue;
    if (what & EV_WRITE) {
        run_here(thread);
        return;
    }
    queue->working--;
    if (thread->current_work && thread->current != &queue->deferred_done)
        queue->deferred_done.done(&queue->deferred_done);
    thread->current->done(thread->current);
    start_next(thread);
}

static void add_posted(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct workqueue *queue = context;
    pthread_mutex_lock(&queue->mutex);
    STAILQ_CONCAT(&queue->items, &queue->posted);
    pthread_mutex_unlock(&queue->mutex);
    use_idle_threads(queue);
}

bool workqueue_init(struct workqueue *queue, struct event_base *loop, const char *name,
                    unsigned thread_count, void (*worked)(struct workqueue_item *deferred_done))
{
    assert(thread_count <= (worked ? 1 : WORKQUEUE_THREADS_MAX));
    *queue = (struct workqueue){
        .name = name,
        .deferred_done.done = worked,
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .was_posted = event_new(loop, -1, 0, add_posted, queue),
    };
    STAILQ_INIT(&queue->items);
    STAILQ_INIT(&queue->posted);
    for (; queue->thread_count < thread_count; queue->thread_count++) {
        struct workqueue_thread *thread = &queue->threads[queue->thread_count];
        thread->queue = queue;
        thread->ended = event_new(loop, -1, 0, ended, thread);
        if (!thread->ended)
            return false;
        sem_init(&thread->given, 0, 0);
    }
    return queue->was_posted;
}

void workqueue_deinit(struct workqueue *queue)
{
    for (unsigned i = 0; i < queue->thread_count; i++) {
        struct workqueue_thread *thread = &queue->threads[i];
        assert(!thread->current);
        if (thread->has_started) {
            sem_post(&thread->given);
            pthread_join(thread->id, NULL);
        }
        event_free(thread->ended);
        sem_destroy(&thread->given);
    }
    if (queue->was_posted)
        event_free(queue->was_posted);
    *queue = (struct workqueue){0};
}

void workqueue_add(struct workqueue *queue, struct workqueue_item *item)
{
    STAILQ_INSERT_TAIL(&queue->items, item, link);
    use_idle_threads(queue);
}

void workqueue_post(struct workqueue *queue, struct workqueue_item *item)
{
    pthread_mutex_lock(&queue->mutex);
    STAILQ_INSERT_TAIL(&queue->posted, item, link);
    event_active(queue->was_posted, EV_READ, 0);
    pthread_mutex_unlock(&queue->mutex);
}

void workqueue_defer(struct workqueue *queue, struct work *work)
{
    worklist_append(&queue->deferred, work);
    use_idle_threads(queue);
}

bool workqueue_is_busy(struct workqueue *queue)
{
    pthread_mutex_lock(&queue->mutex);
    bool is_busy = !STAILQ_EMPTY(&queue->posted);
    pthread_mutex_unlock(&queue->mutex);
    for (unsigned i = 0; i < queue->thread_count; i++)
        is_busy |= queue->threads[i].current != NULL;
    return is_busy;
}
