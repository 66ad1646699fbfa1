#include "daemon/server/workqueue.h"

#include "daemon/core/offload.h"
#include "daemon/core/worker.h"
#include "daemon/sched/thread.h"

#include <errno.h>
#include <signal.h>

static void run_current(struct workqueue *queue)
{
    for (struct work *work = queue->current_work, *next; work; work = next) {
        next = work->next;
        work->run(work);
        defer_run();
    }
    if (queue->current->run)
        queue->current->run(queue->current);
    defer_run();
    worker_pause();
    quota_return_credit();
    event_active(queue->ended, EV_READ, 0);
}

/* Returns false when the thread is to end. */
static bool await_item(struct workqueue *queue)
{
    while (sem_wait(&queue->given) < 0)
        continue;
    return queue->current;
}

static void *work(void *context)
{
    struct workqueue *queue = context;
    pthread_setname_np(pthread_self(), queue->name);
    worker_enter(WORKER_UNLISTED);
    worker_sleeps();
    while (await_item(queue))
        run_current(queue);
    worker_leave();
    return NULL;
}

/* It takes no signals. */
static bool start_thread(struct workqueue *queue)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    int error = thread_start_on(CPU_ANY, work, queue, &queue->thread);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return !error;
}

/* Without a thread, a stall is better than work that is never done. */
static void run_here(struct workqueue *queue)
{
    struct offloader *own = offloader;
    offloader = NULL;
    run_current(queue);
    offloader = own;
}

static void start_next(struct workqueue *queue)
{
    queue->current = STAILQ_FIRST(&queue->items);
    if (queue->current)
        STAILQ_REMOVE_HEAD(&queue->items, link);
    else if (queue->deferred.first)
        queue->current = &queue->deferred_done;
    else
        return;
    queue->is_working = true;
    queue->current_work = queue->deferred.first;
    queue->deferred = (struct worklist){0};
    if (!queue->has_thread)
        queue->has_thread = start_thread(queue);
    if (queue->has_thread)
        sem_post(&queue->given);
    else
        event_active(queue->ended, EV_WRITE, 0); /* later, since the caller may hold a lock */
}

static void ended(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    struct workqueue *queue = context;
    if (what & EV_WRITE) {
        run_here(queue);
        return;
    }
    queue->is_working = false;
    if (queue->current_work && queue->current != &queue->deferred_done)
        queue->deferred_done.done(&queue->deferred_done);
    queue->current->done(queue->current);
    start_next(queue);
}

int workqueue_init(struct workqueue *queue, struct event_base *loop, const char *name,
                   void (*worked)(struct workqueue_item *deferred_done))
{
    *queue = (struct workqueue){
        .name = name,
        .ended = event_new(loop, -1, 0, ended, queue),
        .deferred_done.done = worked,
    };
    STAILQ_INIT(&queue->items);
    sem_init(&queue->given, 0, 0);
    return queue->ended ? 0 : -ENOMEM;
}

void workqueue_deinit(struct workqueue *queue)
{
    if (queue->has_thread) {
        sem_post(&queue->given);
        pthread_join(queue->thread, NULL);
    }
    if (queue->ended) {
        event_free(queue->ended);
        sem_destroy(&queue->given);
    }
    *queue = (struct workqueue){0};
}

void workqueue_add(struct workqueue *queue, struct workqueue_item *item)
{
    STAILQ_INSERT_TAIL(&queue->items, item, link);
    if (!workqueue_is_busy(queue))
        start_next(queue);
}

void workqueue_defer(struct workqueue *queue, struct work *work)
{
    worklist_append(&queue->deferred, work);
    if (!workqueue_is_busy(queue))
        start_next(queue);
}
