/*
 * Threads that do long work for the event loop, and take their items in order. Each starts when it
 * is first needed, and then stays. All calls but workqueue_post() are for the event loop.
 *
 * A thread gets its next item only after its last one's `done` has returned. So in a queue with one
 * thread, `done` finds every lock free that the thread takes.
 */
#pragma once

#include "daemon/base/offload.h"

#include <event2/event.h>
#include <pthread.h>
#include <semaphore.h>

enum {
    WORKQUEUE_THREADS_MAX = 4
};

struct workqueue_thread {
    struct workqueue *queue;
    struct event *ended;
    bool has_started;
    pthread_t id;

    /* The thread owns these from the post of `given` until it makes `ended` active. */
    sem_t given;
    struct workqueue_item *current; /* NULL while it is idle */
    struct work *current_work;
};

struct workqueue {
    const char *name; /* of the threads */
    STAILQ_HEAD(, workqueue_item) items;
    struct worklist deferred;
    struct workqueue_item deferred_done;
    unsigned working; /* threads that are busy, and not in a `done` */
    unsigned thread_count;
    struct workqueue_thread threads[WORKQUEUE_THREADS_MAX];

    pthread_mutex_t mutex; /* for `posted` */
    STAILQ_HEAD(, workqueue_item) posted;
    struct event *was_posted;
};

/*
 * `worked` is called on the event loop after work from workqueue_defer() has run. It is NULL for a
 * queue that gets no such work, and only such a queue may have several threads. False without
 * memory. Deinitialise it either way.
 */
bool workqueue_init(struct workqueue *queue, struct event_base *loop, const char *name,
                    unsigned thread_count, void (*worked)(struct workqueue_item *deferred_done));

/* Ends the threads, which must be idle. It may be called again, and accepts all zeros. */
void workqueue_deinit(struct workqueue *queue);

/* Queues the item, which the caller keeps until its `done`. */
void workqueue_add(struct workqueue *queue, struct workqueue_item *item);

/* From any thread: has the event loop call workqueue_add(). */
void workqueue_post(struct workqueue *queue, struct workqueue_item *item);

/* Has the thread run the work before any item that is added later. */
void workqueue_defer(struct workqueue *queue, struct work *work);

/* Whether any item or work is queued, is running, or is in its `done`. */
bool workqueue_is_busy(struct workqueue *queue);

/* Whether work has been deferred that may not have run yet. */
static inline bool workqueue_has_work(const struct workqueue *queue)
{
    return queue->deferred.first || queue->working > 0;
}
