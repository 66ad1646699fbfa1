/*
 * The threads of a queue. The first one makes an io_uring and serves it alone. If it gets none, or
 * the queue is for plain calls, it and a few more make those. They end when there has been no move
 * for a while.
 *
 * Queues cannot share a ring, or the thread that submits. Linux gives each such thread a bounded
 * number of helpers, lets the writes to files whose inodes hash alike wait for each other, and
 * retries some requests on that thread itself. The helpers also wake now and then while it lives.
 */
#include "daemon/base/clock.h"
#include "daemon/io/event/helper_thread.h"
#include "daemon/io/file/direct.h"
#include "daemon/io/file/queue_private.h"
#include "daemon/io/file/uring.h"

#include <stdlib.h>

enum {
    DEPTH = 64,        /* moves in a ring at a time, unless they are of streams */
    PLAIN_THREADS = 8, /* of a queue */
    WIDE_QUEUES = 8,   /* of a user. A further one makes plain calls on a single thread */
};

#define LINGER (NS_PER_SECOND / 2)
#define RETRY (NS_PER_SECOND / 20)

struct queue_thread {
    struct helper_thread aside;
    struct io_queue *queue;
};

static void end(struct request *request, int64_t result)
{
    if (request->is_abandoned) {
        request->queue->abandoned--;
        return;
    }
    request->result = result;
    request_set_stage(request, REQUEST_ENDED);
}

static void call_plainly(struct request *request)
{
    request_set_stage(request, REQUEST_RUNNING);
    pthread_mutex_unlock(&io_queues_mutex);
    int64_t result = direct_move(&request->move);
    pthread_mutex_lock(&io_queues_mutex);
    end(request, result);
}

static void serve_plainly(struct io_queue *queue)
{
    for (bool has_lingered = false;;) {
        struct request *request = io_queue_first(queue, REQUEST_WAITING);
        if (request) {
            call_plainly(request);
            has_lingered = false;
        } else if (has_lingered || queue->is_stopping) {
            return;
        } else {
            struct timespec until = timespec_of(now_ns() + LINGER);
            has_lingered = pthread_cond_clockwait(&queue->changed, &io_queues_mutex,
                                                  CLOCK_MONOTONIC, &until) != 0;
        }
    }
}

/* Streams do not wait for room, as those in the ring might never make any. */
static struct request *next_for_ring(struct io_queue *queue)
{
    bool has_room = queue->kind == IO_QUEUE_STREAMS || io_queue_running(queue) < DEPTH;
    return has_room ? io_queue_first(queue, REQUEST_WAITING) : NULL;
}

/* If a cancel's address is another request's by the time that it arrives, that one is tried again.
 */
static void fill_ring(struct io_queue *queue, struct uring *uring)
{
    struct request *request;
    while ((request = io_queue_first(queue, REQUEST_TO_CANCEL)) && uring_add_cancel(uring, request))
        request_set_stage(request, REQUEST_CANCELED);
    for (unsigned i = 0; i < DEPTH && (request = next_for_ring(queue)); i++) {
        if (!uring_add_move(uring, &request->move, request))
            break;
        request_set_stage(request, REQUEST_RUNNING);
    }
}

/* Submits, and ends what has completed. Returns false if the kernel did not take all. */
static bool exchange(struct uring *uring)
{
    int64_t result;
    pthread_mutex_unlock(&io_queues_mutex);
    bool has_submitted = uring_submit(uring);
    for (struct request *request; (request = uring_take(uring, &result));) {
        pthread_mutex_lock(&io_queues_mutex);
        end(request, result);
        pthread_mutex_unlock(&io_queues_mutex);
    }
    pthread_mutex_lock(&io_queues_mutex);
    return has_submitted;
}

static void repeat_cancels(struct io_queue *queue)
{
    for (struct request *request; (request = io_queue_first(queue, REQUEST_CANCELED));)
        request_set_stage(request, REQUEST_TO_CANCEL);
}

static void serve_ring(struct io_queue *queue, struct uring *uring)
{
    uint64_t retry_at = 0;
    uint64_t busy_at = now_ns();
    for (;;) {
        bool was_busy = io_queue_running(queue) + queue->counts[REQUEST_WAITING] > 0;
        fill_ring(queue, uring);
        bool has_submitted = exchange(uring);
        uint64_t now = now_ns();
        busy_at = was_busy ? now : busy_at;
        if (now >= retry_at) {
            if (retry_at > 0)
                repeat_cancels(queue);
            retry_at = has_submitted && queue->counts[REQUEST_CANCELED] == 0 ? 0 : now + RETRY;
        }
        if (has_submitted && (next_for_ring(queue) || queue->counts[REQUEST_TO_CANCEL] > 0))
            continue;
        bool is_idle = io_queue_running(queue) + queue->counts[REQUEST_WAITING] == 0;
        if (is_idle && (queue->is_stopping || now >= busy_at + LINGER))
            return;
        pthread_mutex_unlock(&io_queues_mutex);
        uring_sleep(uring, retry_at > 0 ? retry_at : is_idle ? busy_at + LINGER : UINT64_MAX);
        pthread_mutex_lock(&io_queues_mutex);
    }
}

static void serve(struct helper_thread *aside)
{
    struct io_queue *queue = container_of(aside, struct queue_thread, aside)->queue;
    struct uring *uring = NULL;
    pthread_setname_np(pthread_self(), "transfer");
    pthread_mutex_lock(&io_queues_mutex);
    if (!queue->is_plain) {
        pthread_mutex_unlock(&io_queues_mutex);
        uring = uring_new();
        pthread_mutex_lock(&io_queues_mutex);
        queue->is_plain = !uring;
    }
    if (uring) {
        queue->uring = uring;
        serve_ring(queue, uring);
        queue->uring = NULL;
    } else {
        io_queue_wake(queue);
        serve_plainly(queue);
    }
    queue->threads--;
    pthread_mutex_unlock(&io_queues_mutex);
    if (uring)
        uring_free(uring);
}

static void served(struct helper_thread *aside)
{
    struct queue_thread *thread = container_of(aside, struct queue_thread, aside);
    io_queue_unref(thread->queue);
    free(thread);
}

static bool add_thread(struct io_queue *queue)
{
    struct queue_thread *thread = malloc(sizeof *thread);
    if (!thread)
        return false;
    *thread = (struct queue_thread){{.run = serve, .done = served}, queue};
    if (!helper_thread_start(&thread->aside, queue->io->loop)) {
        free(thread);
        return false;
    }
    queue->refs++;
    queue->threads++;
    return true;
}

bool io_queue_have_thread(struct io_queue *queue)
{
    if (queue->threads > 0)
        return true;
    unsigned wide = 0;
    const struct io_queue *other;
    LIST_FOREACH (other, &io_queues, link)
        wide += other->uid == queue->uid && other->is_wide && other->threads > 0;
    queue->is_wide = wide < WIDE_QUEUES;
    queue->is_plain = !queue->is_wide || queue->kind == IO_QUEUE_PLAIN;
    return add_thread(queue);
}

void io_queue_wake(struct io_queue *queue)
{
    if (queue->uring)
        uring_wake(queue->uring);
    if (!queue->is_plain)
        return;
    pthread_cond_signal(&queue->changed);
    if (queue->is_wide && queue->threads < PLAIN_THREADS &&
        queue->threads < io_queue_running(queue) + queue->counts[REQUEST_WAITING])
        add_thread(queue);
}
