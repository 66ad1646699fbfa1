/*
 * Each user has a queue of I/O operations for each file system, and for each kind of stream. While
 * a queue has operations it has threads of its own (queue_threads.h), so one that hangs holds up no
 * other.
 *
 * One mutex guards all queues and requests. The event loop and the workers take it, so nobody calls
 * a file or finishes an outcome under it. A request is in exactly one list of its queue until the
 * event loop finishes it. Once it runs, only its thread ends it, unless it is abandoned.
 */
#pragma once

#include "daemon/io/event/alarm.h"
#include "daemon/io/event/io_context.h"
#include "daemon/io/file/io_op.h"
#include "daemon/runtime/outcome/future.h"

#include <pthread.h>
#include <sys/queue.h>
#include <sys/types.h>

enum io_queue_kind {
    IO_QUEUE_OFFSETS,
    IO_QUEUE_STREAMS,
    IO_QUEUE_PLAIN, /* for the operations that do not suit a ring */
};

enum io_request_stage {
    IO_REQUEST_WAITING,
    IO_REQUEST_RUNNING,
    IO_REQUEST_TO_CANCEL, /* it is running, and the ring is to get a cancel for it */
    IO_REQUEST_CANCELED,  /* it is running, and the ring has got that cancel */
    IO_REQUEST_ENDED,
    IO_REQUEST_STAGES,
};

/* An operation in a queue, and its outcome. */
struct io_request {
    struct future future;
    struct io_queue *queue;
    struct io_op op;
    int64_t result;
    enum io_request_stage stage; /* IO_REQUEST_STAGES while it is in no list */
    bool is_abandoned;
    TAILQ_ENTRY(io_request) link;
};

struct io_queue {
    struct io *io;
    uint32_t uid;
    dev_t device;
    enum io_queue_kind kind;
    size_t refs; /* from files and from its threads */
    LIST_ENTRY(io_queue) link;

    TAILQ_HEAD(, io_request) requests[IO_REQUEST_STAGES];
    size_t counts[IO_REQUEST_STAGES];
    size_t abandoned;   /* requests that Linux still has; a thread with a ring cannot exit then */
    struct alarm alarm; /* finishes the requests that have ended */

    unsigned threads; /* how many will still look for requests */
    bool is_parallel; /* it may have a ring or several threads, until it next has no thread */
    bool is_plain;    /* its threads make plain calls, and sleep on `changed` */
    bool is_stopping;
    struct uring *uring; /* of its only thread, or NULL */
    pthread_cond_t changed;
};

LIST_HEAD(io_queues, io_queue);

extern pthread_mutex_t io_queues_mutex;
extern struct io_queues io_queues;

/* On the event loop. Finds or makes the queue, and returns a reference, or NULL without memory. */
struct io_queue *io_queue_ref(struct io *io, uint32_t uid, dev_t device, enum io_queue_kind kind);

/* On the event loop. Accepts NULL. */
void io_queue_unref(struct io_queue *queue);

/* The result of an operation whose outcome has stopped: mostly its bytes, or a negative errno. */
int64_t io_op_result(struct outcome *outcome);

/* Whether io_queues_abandon() has stopped it. What the operation uses must then never be freed. */
bool io_op_was_abandoned(struct outcome *outcome);

/* Whether any operation's outcome has not stopped. */
bool io_queues_are_busy(void);

/*
 * Stops the outcomes of the operations that are under way, without waiting for Linux. A daemon that
 * stops does so after a second, and exits without freeing the store. Returns how many operations
 * have been abandoned in all.
 */
size_t io_queues_abandon(void);

static inline struct io_request *io_request_of(struct outcome *outcome)
{
    return container_of(outcome, struct io_request, future.outcome);
}

/* The rest are called under io_queues_mutex. */

void io_request_set_stage(struct io_request *request, enum io_request_stage stage);

static inline struct io_request *io_queue_first(struct io_queue *queue, enum io_request_stage stage)
{
    return TAILQ_FIRST(&queue->requests[stage]);
}

static inline size_t io_queue_running(const struct io_queue *queue)
{
    return queue->counts[IO_REQUEST_RUNNING] + queue->counts[IO_REQUEST_TO_CANCEL] +
           queue->counts[IO_REQUEST_CANCELED] + queue->abandoned;
}
