/*
 * A thread that does long work for the event loop, one item at a time and in order. It starts when
 * it is first needed, and then stays. All calls are for the event loop.
 *
 * The thread gets its next item only after the last one's `done` has returned. So `done` finds
 * every lock free that the thread takes.
 */
#pragma once

#include "daemon/core/defer.h"

#include <event2/event.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/queue.h>

struct workqueue_item {
    void (*run)(struct workqueue_item *item);  /* on the thread; may be NULL */
    void (*done)(struct workqueue_item *item); /* then on the event loop, which may free it */
    STAILQ_ENTRY(workqueue_item) link;
};

struct workqueue {
    const char *name; /* of the thread */
    struct event *ended;
    STAILQ_HEAD(, workqueue_item) items;
    struct worklist deferred;
    struct workqueue_item deferred_done;
    bool has_thread;
    bool is_working; /* it is busy, and not in a `done` */
    pthread_t thread;

    /* The thread has these from the post of `given` until it makes `ended` active. */
    sem_t given;
    struct workqueue_item *current; /* NULL while it is idle */
    struct work *current_work;
};

/* `worked` is called on the event loop after deferred work. 0 or -ENOMEM. */
int workqueue_init(struct workqueue *queue, struct event_base *loop, const char *name,
                   void (*worked)(struct workqueue_item *deferred_done));

/* It is idle. This may be repeated, and accepts all zeros. */
void workqueue_deinit(struct workqueue *queue);

void workqueue_add(struct workqueue *queue, struct workqueue_item *item);

/* Has the thread run it before any item that is added later. */
void workqueue_defer(struct workqueue *queue, struct work *work);

static inline bool workqueue_is_busy(const struct workqueue *queue)
{
    return queue->current;
}
