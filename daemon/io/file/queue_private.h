/*
 * What queue.c and queue_threads.c share. One mutex guards all queues and requests. The event loop
 * and the workers take it, so nobody calls a file or finishes an outcome under it.
 *
 * A request is in exactly one list of its queue until the event loop finishes it. Only the thread
 * that took it from `waiting` moves it to `ended`, unless it has been abandoned.
 */
#pragma once

#include "daemon/io/event/alarm.h"
#include "daemon/io/file/queue.h"

#include <sys/queue.h>

enum request_stage {
    REQUEST_WAITING,
    REQUEST_RUNNING,
    REQUEST_TO_CANCEL, /* it is running too, as is the next */
    REQUEST_CANCELED,
    REQUEST_ENDED,
    REQUEST_STAGES,
};

struct request {
    struct future future;
    struct io_queue *queue;
    struct move move;
    int64_t result;
    enum request_stage stage; /* REQUEST_STAGES once it is in no list */
    bool is_abandoned;
    TAILQ_ENTRY(request) link;
};

struct io_queue {
    struct io *io;
    uint32_t uid;
    dev_t device;
    enum io_queue_kind kind;
    size_t refs; /* the files', and the threads' */
    LIST_ENTRY(io_queue) link;

    TAILQ_HEAD(, request) requests[REQUEST_STAGES];
    size_t counts[REQUEST_STAGES];
    size_t abandoned;   /* that the system still has; a thread with a ring could not even exit */
    struct alarm alarm; /* rings for those that have ended */

    unsigned threads; /* that will look for more requests */
    bool is_wide;     /* it may have a ring or several threads, until it next has none */
    bool is_plain;    /* its threads make plain calls, and sleep on `changed` */
    bool is_stopping;
    struct uring *uring; /* of its one thread, or NULL */
    pthread_cond_t changed;
};

LIST_HEAD(io_queues, io_queue);

extern pthread_mutex_t io_queues_mutex;
extern struct io_queues io_queues;

static inline struct request *io_queue_first(struct io_queue *queue, enum request_stage stage)
{
    return TAILQ_FIRST(&queue->requests[stage]);
}

static inline size_t io_queue_running(const struct io_queue *queue)
{
    return queue->counts[REQUEST_RUNNING] + queue->counts[REQUEST_TO_CANCEL] +
           queue->counts[REQUEST_CANCELED] + queue->abandoned;
}

static inline void request_set_stage(struct request *request, enum request_stage stage)
{
    struct io_queue *queue = request->queue;
    if (request->stage != REQUEST_STAGES) {
        TAILQ_REMOVE(&queue->requests[request->stage], request, link);
        queue->counts[request->stage]--;
    }
    request->stage = stage;
    if (stage != REQUEST_STAGES) {
        TAILQ_INSERT_TAIL(&queue->requests[stage], request, link);
        queue->counts[stage]++;
    }
    if (stage == REQUEST_ENDED)
        alarm_advance(&queue->alarm, 0);
}

/* Starts the queue's first thread unless it has one. False if none will start. */
bool io_queue_have_thread(struct io_queue *queue);

/* Has a thread look at the requests, and starts another if that helps. */
void io_queue_wake(struct io_queue *queue);
