/*
 * One thread submits, and the event loop takes the completions. The mutex guards the ring and
 * the requests. The event loop takes it, so nobody waits or finishes an outcome under it.
 *
 * Linux ties a request to the thread that submitted it. That thread is interrupted for the
 * request's sake, and owns the kernel's helper threads, which wake now and then for as long as it
 * lives. So it is neither a worker nor the event loop, and it ends when there has been no move for
 * a while.
 */
#include "daemon/io/uring.h"

#include "daemon/core/clock.h"
#include "daemon/core/errors.h"
#include "daemon/io/aside.h"

#include <phalanstery/inspect.h>

#include <errno.h>
#include <liburing.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    DEPTH = 256, /* moves in the kernel at a time, but for those of streams */
    COMPLETIONS = 4096,
    NEEDED_FEATURES = IORING_FEAT_NODROP | IORING_FEAT_RW_CUR_POS | IORING_FEAT_NATIVE_WORKERS,
};

#define LINGER (NS_PER_SECOND / 2)
#define RETRY (NS_PER_SECOND / 20)

enum stage {
    STAGE_WAITING,
    STAGE_IN_KERNEL,
    STAGE_ENDED,
};

struct request {
    struct token token;
    struct uring *uring;
    struct move move;
    int result;
    enum stage stage;
    struct requests *list; /* that it is in, or NULL */
    TAILQ_ENTRY(request) link;
};

TAILQ_HEAD(requests, request);

struct submitter {
    pthread_t thread;
    bool exists;
};

struct uring {
    struct io *io;
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    struct io_uring ring;

    pthread_mutex_t setting_up;
    _Atomic(struct event *) completed; /* NULL until the ring is set up */
    atomic_bool forbidden;

    struct submitter latest, before; /* each joins the one before it */
    bool serving, stopping;
    uint64_t retry_at; /* or 0 */

    struct requests waiting; /* for room in the ring */
    struct requests streams; /* which do not wait for that, as others might never make room */
    struct requests to_cancel, canceled; /* in the kernel */
    struct requests dropped;             /* canceled before they got there */
    unsigned in_kernel, in_depth;
};

static struct request *request_of(struct outcome *outcome)
{
    return container_of(outcome, struct request, token.outcome);
}

static void put_in(struct request *request, struct requests *list)
{
    if (request->list)
        TAILQ_REMOVE(request->list, request, link);
    request->list = list;
    if (list)
        TAILQ_INSERT_TAIL(list, request, link);
}

/* NULL while the kernel takes no more. */
static struct io_uring_sqe *next_entry(struct uring *uring)
{
    if (io_uring_sq_space_left(&uring->ring) == 0)
        io_uring_submit(&uring->ring);
    return io_uring_get_sqe(&uring->ring);
}

static bool prepare_move(struct uring *uring, struct request *request)
{
    const struct move *move = &request->move;
    struct io_uring_sqe *entry = next_entry(uring);
    if (!entry)
        return false;
    if (move->writes)
        io_uring_prep_writev(entry, move->fd, move->pieces, move->piece_count, (__u64)move->offset);
    else
        io_uring_prep_readv(entry, move->fd, move->pieces, move->piece_count, (__u64)move->offset);
    io_uring_sqe_set_data(entry, request);
    /* Or else this thread would copy what is cached, and all other moves would wait for that. */
    io_uring_sqe_set_flags(entry, IOSQE_ASYNC);
    put_in(request, NULL);
    request->stage = STAGE_IN_KERNEL;
    uring->in_kernel++;
    uring->in_depth += !move->stream;
    return true;
}

/* If the address is another request's by the time that this arrives, that one is tried again. */
static bool prepare_cancel(struct uring *uring, struct request *request)
{
    struct io_uring_sqe *entry = next_entry(uring);
    if (!entry)
        return false;
    io_uring_prep_cancel(entry, request, 0);
    io_uring_sqe_set_data(entry, NULL);
    put_in(request, &uring->canceled);
    return true;
}

static void submit(struct uring *uring)
{
    struct request *request;
    while ((request = TAILQ_FIRST(&uring->to_cancel)) && prepare_cancel(uring, request))
        continue;
    while ((request = TAILQ_FIRST(&uring->streams)) && prepare_move(uring, request))
        continue;
    while (uring->in_depth < DEPTH && (request = TAILQ_FIRST(&uring->waiting)) &&
           prepare_move(uring, request))
        continue;
    if (io_uring_sq_ready(&uring->ring) > 0)
        io_uring_submit(&uring->ring);
}

static bool is_idle(struct uring *uring)
{
    return uring->in_kernel == 0 && TAILQ_EMPTY(&uring->waiting) && TAILQ_EMPTY(&uring->streams);
}

/* Returns false if the time ran out. */
static bool wait_for_change(struct uring *uring, uint64_t until)
{
    struct timespec deadline = timespec_of(until);
    return pthread_cond_timedwait(&uring->changed, &uring->mutex, &deadline) == 0;
}

/* The kernel may be short of memory, and a cancel can miss a request that is changing hands. */
static void retry_later(struct uring *uring)
{
    if (!uring->retry_at)
        uring->retry_at = now_ns() + RETRY;
    if (wait_for_change(uring, uring->retry_at) && now_ns() < uring->retry_at)
        return;
    uring->retry_at = 0;
    for (struct request *request; (request = TAILQ_FIRST(&uring->canceled));)
        put_in(request, &uring->to_cancel);
}

static void join(struct submitter submitter)
{
    if (submitter.exists)
        pthread_join(submitter.thread, NULL);
}

static void *serve(void *context)
{
    struct uring *uring = context;
    pthread_setname_np(pthread_self(), "uring");
    pthread_mutex_lock(&uring->mutex);
    while (!uring->stopping) {
        submit(uring);
        if (is_idle(uring)) {
            if (!wait_for_change(uring, now_ns() + LINGER) && is_idle(uring))
                break;
        } else if (!TAILQ_EMPTY(&uring->canceled) || io_uring_sq_ready(&uring->ring) > 0) {
            retry_later(uring);
        } else {
            pthread_cond_wait(&uring->changed, &uring->mutex);
        }
    }
    uring->serving = false;
    struct submitter before = uring->before;
    pthread_mutex_unlock(&uring->mutex);
    join(before);
    return NULL;
}

static void collect(struct uring *uring, struct requests *ended)
{
    struct io_uring_cqe *entry;
    struct request *request;
    pthread_mutex_lock(&uring->mutex);
    while (io_uring_peek_cqe(&uring->ring, &entry) == 0) {
        request = io_uring_cqe_get_data(entry);
        if (request) {
            request->result = entry->res;
            uring->in_kernel--;
            uring->in_depth -= !request->move.stream;
            put_in(request, ended);
        }
        io_uring_cqe_seen(&uring->ring, entry);
    }
    while ((request = TAILQ_FIRST(&uring->dropped)))
        put_in(request, ended);
    TAILQ_FOREACH (request, ended, link)
        request->stage = STAGE_ENDED;
    if (!TAILQ_EMPTY(ended) && (uring->in_kernel == 0 || !TAILQ_EMPTY(&uring->waiting)))
        pthread_cond_signal(&uring->changed);
    pthread_mutex_unlock(&uring->mutex);
}

static void completed(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    struct uring *uring = context;
    struct requests ended = TAILQ_HEAD_INITIALIZER(ended);
    eventfd_t count;
    eventfd_read(fd, &count);
    collect(uring, &ended);
    for (struct request *request; (request = TAILQ_FIRST(&ended));) {
        put_in(request, NULL);
        outcome_finish(&request->token.outcome, NULL, NULL, 0);
        outcome_unref(&request->token.outcome);
    }
    io_let_run(uring->io);
}

static void interrupted(struct outcome *outcome)
{
    struct request *request = request_of(outcome);
    struct uring *uring = request->uring;
    pthread_mutex_lock(&uring->mutex);
    if (request->stage == STAGE_IN_KERNEL) {
        put_in(request, &uring->to_cancel);
        pthread_cond_signal(&uring->changed);
    } else if (request->stage == STAGE_WAITING) {
        put_in(request, &uring->dropped);
        eventfd_write(event_get_fd(uring->completed), 1);
    }
    pthread_mutex_unlock(&uring->mutex);
}

static bool listen_to_ring(struct uring *uring)
{
    int fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (fd < 0)
        return false;
    struct event *event = event_new(uring->io->loop, fd, EV_READ | EV_PERSIST, completed, uring);
    if (event && io_uring_register_eventfd(&uring->ring, fd) == 0 && event_add(event, NULL) == 0) {
        uring->completed = event;
        return true;
    }
    if (event)
        event_free(event);
    close(fd);
    return false;
}

static void set_up(struct uring *uring)
{
    struct io_uring_params params = {.flags = IORING_SETUP_CQSIZE, .cq_entries = COMPLETIONS};
    int error = io_uring_queue_init_params(DEPTH, &uring->ring, &params);
    if (error) {
        uring->forbidden = !error_is_passing(-error);
        return;
    }
    uring->forbidden = (params.features & NEEDED_FEATURES) != NEEDED_FEATURES;
    if (uring->forbidden || !listen_to_ring(uring))
        io_uring_queue_exit(&uring->ring);
}

static bool is_undecided(struct uring *uring)
{
    return !uring->completed && !uring->forbidden;
}

static bool have_ring(struct uring *uring)
{
    if (is_undecided(uring)) {
        pthread_mutex_lock(&uring->setting_up);
        if (is_undecided(uring))
            set_up(uring);
        pthread_mutex_unlock(&uring->setting_up);
    }
    return uring->completed;
}

static bool have_thread(struct uring *uring)
{
    pthread_t thread;
    if (!uring->serving && aside_thread_start(serve, uring, &thread) == 0) {
        uring->before = uring->latest;
        uring->latest = (struct submitter){thread, true};
        uring->serving = true;
    }
    return uring->serving;
}

struct outcome *uring_start(struct uring *uring, const struct move *move, struct provenance from)
{
    static const struct outcome_type type = {PHL_KIND_IO, "io", interrupted, .free = token_free};
    if (!have_ring(uring))
        return NULL;
    struct outcome *outcome = NULL;
    pthread_mutex_lock(&uring->mutex);
    struct request *request = have_thread(uring) ? token_alloc(sizeof *request, &type, from) : NULL;
    if (request) {
        request->uring = uring;
        request->move = *move;
        request->result = -ECANCELED;
        put_in(request, move->stream ? &uring->streams : &uring->waiting);
        outcome_start(&request->token.outcome);
        outcome = outcome_ref(token_launch(&request->token));
        if (move->stream || uring->in_depth < DEPTH)
            pthread_cond_signal(&uring->changed);
    }
    pthread_mutex_unlock(&uring->mutex);
    return outcome;
}

bool uring_is_forbidden(struct uring *uring)
{
    return uring->forbidden;
}

int64_t uring_result(struct outcome *outcome)
{
    return request_of(outcome)->result;
}

struct uring *uring_new(struct io *io)
{
    struct uring *uring = calloc(1, sizeof *uring);
    if (!uring)
        return NULL;
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&uring->changed, &attributes);
    pthread_condattr_destroy(&attributes);
    pthread_mutex_init(&uring->mutex, NULL);
    pthread_mutex_init(&uring->setting_up, NULL);
    uring->io = io;
    TAILQ_INIT(&uring->waiting);
    TAILQ_INIT(&uring->streams);
    TAILQ_INIT(&uring->to_cancel);
    TAILQ_INIT(&uring->canceled);
    TAILQ_INIT(&uring->dropped);
    return uring;
}

void uring_free(struct uring *uring)
{
    if (!uring)
        return;
    pthread_mutex_lock(&uring->mutex);
    uring->stopping = true;
    pthread_cond_signal(&uring->changed);
    pthread_mutex_unlock(&uring->mutex);
    join(uring->latest);
    if (uring->completed) {
        int fd = event_get_fd(uring->completed);
        event_free(uring->completed);
        io_uring_queue_exit(&uring->ring);
        close(fd);
    }
    pthread_cond_destroy(&uring->changed);
    pthread_mutex_destroy(&uring->mutex);
    pthread_mutex_destroy(&uring->setting_up);
    free(uring);
}
