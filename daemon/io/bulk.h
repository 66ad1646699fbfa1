/*
 * Bulk work: allocating, zeroing or copying so many bytes of a store that neither the event loop
 * nor a worker that attends a host should wait for it. Each user has a queue, with a few threads.
 */
#pragma once

#include "daemon/io/aside.h"

#include <stdbool.h>

struct bulk_work {
    void (*run)(struct bulk_work *work);  /* on a thread of its own */
    void (*done)(struct bulk_work *work); /* then on the event loop, which may free it */
    struct bulk_queue *queue;
    struct aside aside;
    STAILQ_ENTRY(bulk_work) link;
};

struct bulk_queue {
    struct event_base *loop;
    pthread_t loop_thread;
    size_t capacity; /* of the store */

    pthread_mutex_t mutex;
    unsigned running;
    STAILQ_HEAD(, bulk_work) waiting;
};

/* On the event loop. */
void bulk_queue_init(struct bulk_queue *queue, struct event_base *loop, size_t capacity);

/* Whether work on so many bytes belongs in the queue. */
bool bulk_is_needed(const struct bulk_queue *queue, size_t size);

/* The same, but the event loop does less itself. For work that many may ask of it in one turn. */
bool bulk_is_needed_soon(const struct bulk_queue *queue, size_t size);

/* From any thread. False if there is no thread for it, and then it calls neither function. */
bool bulk_start(struct bulk_queue *queue, struct bulk_work *work);

bool bulk_queue_is_idle(struct bulk_queue *queue);
