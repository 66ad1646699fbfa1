/*
 * A queue's first thread makes an io_uring and serves it alone. If it gets none, or the queue
 * is for plain calls, it and a few more threads make plain calls. They exit after 0.5 s
 * without an operation.
 *
 * Queues cannot share a ring, or the thread that submits, or one file system would hold up the
 * others. Linux gives each such thread a bounded number of workers, lets the writes to files whose
 * inodes hash alike wait for each other, and retries some requests on that thread itself. Those
 * workers also wake now and then for as long as it lives.
 *
 * A thread holds io_queues_mutex except while it calls Linux or sleeps.
 */
#include "daemon/io/file/queue_threads.h"

#include "daemon/base/clock.h"
#include "daemon/io/event/helper_thread.h"
#include "daemon/io/file/direct.h"
#include "daemon/io/file/uring.h"

#include <phalanstery/inspect.h>

#include <errno.h>
#include <stdlib.h>

enum {
    DEPTH = 64,          /* operations in a ring at a time, unless they are on streams */
    PLAIN_THREADS = 8,   /* at most, for one queue */
    PARALLEL_QUEUES = 8, /* for one user. Each further queue makes plain calls on a single thread */
};

#define LINGER (NS_PER_SECOND / 2)
#define RETRY (NS_PER_SECOND / 20)

static void wake_threads(struct io_queue *queue);

struct queue_thread {
    struct helper_thread helper;
    struct io_queue *queue;
};

static void end(struct io_request *request, int64_t result)
{
    if (request->is_abandoned) {
        request->queue->abandoned--;
        return;
    }
    request->result = result;
    io_request_set_stage(request, IO_REQUEST_ENDED);
}

static void call_plainly(struct io_request *request)
{
    io_request_set_stage(request, IO_REQUEST_RUNNING);
    pthread_mutex_unlock(&io_queues_mutex);
    int64_t result = direct_run(&request->op);
    pthread_mutex_lock(&io_queues_mutex);
    end(request, result);
}

static void serve_plainly(struct io_queue *queue)
{
    for (bool has_lingered = false;;) {
        struct io_request *request = io_queue_first(queue, IO_REQUEST_WAITING);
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

/* Operations on streams do not wait for room in the ring, as those in it might never end. */
static struct io_request *next_for_ring(struct io_queue *queue)
{
    bool has_room = queue->kind == IO_QUEUE_STREAMS || io_queue_running(queue) < DEPTH;
    return has_room ? io_queue_first(queue, IO_REQUEST_WAITING) : NULL;
}

/*
 * A cancel names its request by address. If another request has that address by the time that the
 * cancel arrives, that one is canceled, and its job retries it.
 */
static void fill_ring(struct io_queue *queue, struct uring *uring)
{
    struct io_request *request;
    while ((request = io_queue_first(queue, IO_REQUEST_TO_CANCEL)) &&
           uring_add_cancel(uring, request))
        io_request_set_stage(request, IO_REQUEST_CANCELED);
    for (unsigned i = 0; i < DEPTH && (request = next_for_ring(queue)); i++) {
        if (!uring_add_op(uring, &request->op, request))
            break;
        io_request_set_stage(request, IO_REQUEST_RUNNING);
    }
}

/*
 * Submits the new entries, and ends the requests that have completed. Returns false if Linux did
 * not take all entries. It releases the mutex meanwhile.
 */
static bool exchange(struct uring *uring)
{
    int64_t result;
    pthread_mutex_unlock(&io_queues_mutex);
    bool has_submitted = uring_submit(uring);
    for (struct io_request *request; (request = uring_take(uring, &result));) {
        pthread_mutex_lock(&io_queues_mutex);
        end(request, result);
        pthread_mutex_unlock(&io_queues_mutex);
    }
    pthread_mutex_lock(&io_queues_mutex);
    return has_submitted;
}

static void repeat_cancels(struct io_queue *queue)
{
    for (struct io_request *request; (request = io_queue_first(queue, IO_REQUEST_CANCELED));)
        io_request_set_stage(request, IO_REQUEST_TO_CANCEL);
}

static void serve_ring(struct io_queue *queue, struct uring *uring)
{
    uint64_t retry_at = 0;
    uint64_t busy_at = now_ns();
    for (;;) {
        bool was_busy = io_queue_running(queue) + queue->counts[IO_REQUEST_WAITING] > 0;
        fill_ring(queue, uring);
        bool has_submitted = exchange(uring);
        uint64_t now = now_ns();
        busy_at = was_busy ? now : busy_at;
        if (now >= retry_at) {
            if (retry_at > 0)
                repeat_cancels(queue);
            retry_at = has_submitted && queue->counts[IO_REQUEST_CANCELED] == 0 ? 0 : now + RETRY;
        }
        if (has_submitted && (next_for_ring(queue) || queue->counts[IO_REQUEST_TO_CANCEL] > 0))
            continue;
        bool is_idle = io_queue_running(queue) + queue->counts[IO_REQUEST_WAITING] == 0;
        if (is_idle && (queue->is_stopping || now >= busy_at + LINGER))
            return;
        pthread_mutex_unlock(&io_queues_mutex);
        uring_sleep(uring, retry_at > 0 ? retry_at : is_idle ? busy_at + LINGER : UINT64_MAX);
        pthread_mutex_lock(&io_queues_mutex);
    }
}

static void serve(struct helper_thread *helper)
{
    struct io_queue *queue = container_of(helper, struct queue_thread, helper)->queue;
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
        wake_threads(queue);
        serve_plainly(queue);
    }
    queue->threads--;
    pthread_mutex_unlock(&io_queues_mutex);
    if (uring)
        uring_free(uring);
}

static void served(struct helper_thread *helper)
{
    struct queue_thread *thread = container_of(helper, struct queue_thread, helper);
    io_queue_unref(thread->queue);
    free(thread);
}

static bool add_thread(struct io_queue *queue)
{
    struct queue_thread *thread = malloc(sizeof *thread);
    if (!thread)
        return false;
    *thread = (struct queue_thread){{.run = serve, .done = served}, queue};
    if (!helper_thread_start(&thread->helper, queue->io->loop)) {
        free(thread);
        return false;
    }
    queue->refs++;
    queue->threads++;
    return true;
}

/* Starts the queue's first thread unless it has one. Returns false if none will start. */
static bool ensure_thread(struct io_queue *queue)
{
    if (queue->threads > 0)
        return true;
    unsigned parallel = 0;
    const struct io_queue *other;
    LIST_FOREACH (other, &io_queues, link)
        parallel += other->uid == queue->uid && other->is_parallel && other->threads > 0;
    queue->is_parallel = parallel < PARALLEL_QUEUES;
    queue->is_plain = !queue->is_parallel || queue->kind == IO_QUEUE_PLAIN;
    return add_thread(queue);
}

/* Makes a thread look at the requests, and starts another if that helps. */
static void wake_threads(struct io_queue *queue)
{
    if (queue->uring)
        uring_wake(queue->uring);
    if (!queue->is_plain)
        return;
    pthread_cond_signal(&queue->changed);
    if (queue->is_parallel && queue->threads < PLAIN_THREADS &&
        queue->threads < io_queue_running(queue) + queue->counts[IO_REQUEST_WAITING])
        add_thread(queue);
}

static void interrupted(struct outcome *outcome)
{
    struct io_request *request = io_request_of(outcome);
    pthread_mutex_lock(&io_queues_mutex);
    if (request->stage == IO_REQUEST_WAITING) {
        io_request_set_stage(request, IO_REQUEST_ENDED);
    } else if (request->stage == IO_REQUEST_RUNNING && request->queue->uring) {
        io_request_set_stage(request, IO_REQUEST_TO_CANCEL);
        wake_threads(request->queue);
    }
    pthread_mutex_unlock(&io_queues_mutex);
}

struct outcome *io_queue_start(struct io_queue *queue, const struct io_op *op,
                               struct future_spec from)
{
    static const struct outcome_type type = {PHL_KIND_IO, "io", interrupted, .free = future_free};
    struct outcome *outcome = NULL;
    pthread_mutex_lock(&io_queues_mutex);
    struct io_request *request =
        ensure_thread(queue) ? future_alloc(sizeof *request, &type, from) : NULL;
    if (request) {
        request->queue = queue;
        request->op = *op;
        request->result = -ECANCELED;
        request->stage = IO_REQUEST_STAGES;
        io_request_set_stage(request, IO_REQUEST_WAITING);
        outcome_start(&request->future.outcome);
        outcome = outcome_ref(future_launch(&request->future));
        wake_threads(queue);
    }
    pthread_mutex_unlock(&io_queues_mutex);
    return outcome;
}

void io_queues_stop(void)
{
    struct io_queue *queue;
    pthread_mutex_lock(&io_queues_mutex);
    LIST_FOREACH (queue, &io_queues, link) {
        queue->is_stopping = true;
        pthread_cond_broadcast(&queue->changed);
        wake_threads(queue);
    }
    pthread_mutex_unlock(&io_queues_mutex);
}
