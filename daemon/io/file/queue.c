/* Queues and their requests, as the event loop and the workers see them. */
#include "daemon/io/file/queue_private.h"

#include <phalanstery/inspect.h>

#include <errno.h>
#include <stdlib.h>

/* These outlast the server, as a thread that hangs does. */
pthread_mutex_t io_queues_mutex = PTHREAD_MUTEX_INITIALIZER;
struct io_queues io_queues;
static size_t unfinished, abandoned;

static struct request *request_of(struct outcome *outcome)
{
    return container_of(outcome, struct request, future.outcome);
}

static void finish_first(struct alarm *alarm, bool is_interrupted)
{
    (void)is_interrupted;
    struct io_queue *queue = container_of(alarm, struct io_queue, alarm);
    struct io *io = queue->io;
    pthread_mutex_lock(&io_queues_mutex);
    struct request *request = io_queue_first(queue, REQUEST_ENDED);
    if (request) {
        request_set_stage(request, REQUEST_STAGES);
        unfinished--;
    }
    if (io_queue_first(queue, REQUEST_ENDED))
        alarm_advance(alarm, 0);
    pthread_mutex_unlock(&io_queues_mutex);
    if (!request)
        return;
    outcome_finish(&request->future.outcome, NULL, NULL, 0);
    outcome_unref(&request->future.outcome);
    io_let_run(io);
}

static struct io_queue *queue_new(struct io *io, uint32_t uid, dev_t device,
                                  enum io_queue_kind kind)
{
    struct io_queue *queue = malloc(sizeof *queue);
    if (!queue)
        return NULL;
    *queue = (struct io_queue){io, uid, device, kind, .changed = PTHREAD_COND_INITIALIZER};
    for (size_t i = 0; i < REQUEST_STAGES; i++)
        TAILQ_INIT(&queue->requests[i]);
    if (!alarm_init(&queue->alarm, io->loop, uid, finish_first, ALARM_NEVER)) {
        free(queue);
        return NULL;
    }
    LIST_INSERT_HEAD(&io_queues, queue, link);
    return queue;
}

struct io_queue *io_queue_ref(struct io *io, uint32_t uid, dev_t device, enum io_queue_kind kind)
{
    struct io_queue *queue;
    pthread_mutex_lock(&io_queues_mutex);
    LIST_FOREACH (queue, &io_queues, link)
        if (queue->uid == uid && queue->device == device && queue->kind == kind)
            break;
    if (!queue)
        queue = queue_new(io, uid, device, kind);
    if (queue)
        queue->refs++;
    pthread_mutex_unlock(&io_queues_mutex);
    return queue;
}

void io_queue_unref(struct io_queue *queue)
{
    if (!queue)
        return;
    pthread_mutex_lock(&io_queues_mutex);
    if (--queue->refs == 0) {
        LIST_REMOVE(queue, link);
        alarm_deinit(&queue->alarm);
        pthread_cond_destroy(&queue->changed);
        free(queue);
    }
    pthread_mutex_unlock(&io_queues_mutex);
}

static void interrupted(struct outcome *outcome)
{
    struct request *request = request_of(outcome);
    pthread_mutex_lock(&io_queues_mutex);
    if (request->stage == REQUEST_WAITING) {
        request_set_stage(request, REQUEST_ENDED);
    } else if (request->stage == REQUEST_RUNNING && request->queue->uring) {
        request_set_stage(request, REQUEST_TO_CANCEL);
        io_queue_wake(request->queue);
    }
    pthread_mutex_unlock(&io_queues_mutex);
}

struct outcome *io_queue_start(struct io_queue *queue, const struct move *move,
                               struct provenance from)
{
    static const struct outcome_type type = {PHL_KIND_IO, "io", interrupted, .free = future_free};
    struct outcome *outcome = NULL;
    pthread_mutex_lock(&io_queues_mutex);
    struct request *request =
        io_queue_have_thread(queue) ? future_alloc(sizeof *request, &type, from) : NULL;
    if (request) {
        request->queue = queue;
        request->move = *move;
        request->result = -ECANCELED;
        request->stage = REQUEST_STAGES;
        request_set_stage(request, REQUEST_WAITING);
        unfinished++;
        outcome_start(&request->future.outcome);
        outcome = outcome_ref(future_launch(&request->future));
        io_queue_wake(queue);
    }
    pthread_mutex_unlock(&io_queues_mutex);
    return outcome;
}

int64_t move_result(struct outcome *outcome)
{
    return request_of(outcome)->result;
}

bool move_was_abandoned(struct outcome *outcome)
{
    return request_of(outcome)->is_abandoned;
}

bool io_queues_are_busy(void)
{
    pthread_mutex_lock(&io_queues_mutex);
    bool are_busy = unfinished > 0;
    pthread_mutex_unlock(&io_queues_mutex);
    return are_busy;
}

size_t io_queues_abandon(void)
{
    struct io_queue *queue;
    pthread_mutex_lock(&io_queues_mutex);
    LIST_FOREACH (queue, &io_queues, link)
        for (enum request_stage stage = REQUEST_RUNNING; stage < REQUEST_ENDED; stage++)
            for (struct request *request; (request = io_queue_first(queue, stage)); abandoned++) {
                outcome_ref(&request->future.outcome); /* for its thread, which may yet return */
                request->is_abandoned = true;
                queue->abandoned++;
                request_set_stage(request, REQUEST_ENDED);
            }
    size_t count = abandoned;
    pthread_mutex_unlock(&io_queues_mutex);
    return count;
}

void io_queues_stop(void)
{
    struct io_queue *queue;
    pthread_mutex_lock(&io_queues_mutex);
    LIST_FOREACH (queue, &io_queues, link) {
        queue->is_stopping = true;
        pthread_cond_broadcast(&queue->changed);
        io_queue_wake(queue);
    }
    pthread_mutex_unlock(&io_queues_mutex);
}
