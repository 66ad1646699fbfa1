#include "daemon/io/file/queue.h"

#include <assert.h>
#include <stdlib.h>

/* These are static, because a thread that hangs outlasts the server. */
pthread_mutex_t io_queues_mutex = PTHREAD_MUTEX_INITIALIZER;
struct io_queues io_queues;
static size_t unfinished, abandoned;

void io_request_set_stage(struct io_request *request, enum io_request_stage stage)
{
    struct io_queue *queue = request->queue;
    if (request->stage != IO_REQUEST_STAGES) {
        TAILQ_REMOVE(&queue->requests[request->stage], request, link);
        queue->counts[request->stage]--;
        unfinished--;
    }
    request->stage = stage;
    if (stage != IO_REQUEST_STAGES) {
        TAILQ_INSERT_TAIL(&queue->requests[stage], request, link);
        queue->counts[stage]++;
        unfinished++;
    }
    if (stage == IO_REQUEST_ENDED)
        alarm_advance(&queue->alarm, 0);
}

static void finish_first(struct alarm *alarm, bool is_interrupted)
{
    (void)is_interrupted;
    struct io_queue *queue = container_of(alarm, struct io_queue, alarm);
    struct io *io = queue->io;
    pthread_mutex_lock(&io_queues_mutex);
    struct io_request *request = io_queue_first(queue, IO_REQUEST_ENDED);
    if (request)
        io_request_set_stage(request, IO_REQUEST_STAGES);
    if (io_queue_first(queue, IO_REQUEST_ENDED))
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
    for (size_t i = 0; i < IO_REQUEST_STAGES; i++)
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
        assert(queue->threads == 0);
        LIST_REMOVE(queue, link);
        alarm_deinit(&queue->alarm);
        pthread_cond_destroy(&queue->changed);
        free(queue);
    }
    pthread_mutex_unlock(&io_queues_mutex);
}

int64_t io_op_result(struct outcome *outcome)
{
    return io_request_of(outcome)->result;
}

bool io_op_was_abandoned(struct outcome *outcome)
{
    return io_request_of(outcome)->is_abandoned;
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
        for (enum io_request_stage stage = IO_REQUEST_RUNNING; stage < IO_REQUEST_ENDED; stage++)
            for (struct io_request *request; (request = io_queue_first(queue, stage));
                 abandoned++) {
                outcome_ref(&request->future.outcome); /* for its thread, which may still return */
                request->is_abandoned = true;
                queue->abandoned++;
                io_request_set_stage(request, IO_REQUEST_ENDED);
            }
    size_t count = abandoned;
    pthread_mutex_unlock(&io_queues_mutex);
    return count;
}
