#include "daemon/io/bulk.h"

#include "daemon/core/defer.h"

enum {
    BULK_BYTES = 2 << 20, /* about a millisecond */
    SOON_BYTES = 64 << 10,
    THREADS_MOST = 4,
};

void bulk_queue_init(struct bulk_queue *queue, struct event_base *loop, size_t capacity)
{
    *queue = (struct bulk_queue){.loop = loop,
                                 .loop_thread = pthread_self(),
                                 .capacity = capacity,
                                 .mutex = PTHREAD_MUTEX_INITIALIZER};
    STAILQ_INIT(&queue->waiting);
}

bool bulk_is_needed(const struct bulk_queue *queue, size_t size)
{
    return size >= BULK_BYTES && queue->capacity >= BULK_BYTES;
}

bool bulk_is_needed_soon(const struct bulk_queue *queue, size_t size)
{
    bool is_loop = pthread_equal(pthread_self(), queue->loop_thread);
    return bulk_is_needed(queue, is_loop && size >= SOON_BYTES ? BULK_BYTES : size);
}

static void run(struct aside *aside)
{
    struct bulk_work *work = container_of(aside, struct bulk_work, aside);
    pthread_setname_np(pthread_self(), "bulk");
    work->run(work);
}

/* Returns the work that takes the place of one that has ended, or NULL. */
static struct bulk_work *take_next(struct bulk_queue *queue)
{
    pthread_mutex_lock(&queue->mutex);
    struct bulk_work *next = STAILQ_FIRST(&queue->waiting);
    if (next)
        STAILQ_REMOVE_HEAD(&queue->waiting, link);
    else
        queue->running--;
    pthread_mutex_unlock(&queue->mutex);
    return next;
}

static void done(struct aside *aside)
{
    struct bulk_work *work = container_of(aside, struct bulk_work, aside);
    struct bulk_queue *queue = work->queue;
    work->done(work);
    while ((work = take_next(queue)) && aside_start(&work->aside, queue->loop) < 0) {
        work->run(work);
        work->done(work);
    }
}

bool bulk_start(struct bulk_queue *queue, struct bulk_work *work)
{
    work->queue = queue;
    work->aside = (struct aside){.run = run, .done = done};
    pthread_mutex_lock(&queue->mutex);
    bool is_taken = true;
    if (queue->running == THREADS_MOST)
        STAILQ_INSERT_TAIL(&queue->waiting, work, link);
    else if (aside_start(&work->aside, queue->loop) == 0)
        queue->running++;
    else
        is_taken = false;
    pthread_mutex_unlock(&queue->mutex);
    return is_taken;
}

bool bulk_queue_is_idle(struct bulk_queue *queue)
{
    pthread_mutex_lock(&queue->mutex);
    bool is_idle = queue->running == 0;
    pthread_mutex_unlock(&queue->mutex);
    return is_idle;
}
