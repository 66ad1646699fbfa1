#include "daemon/server/requests/debug_barrier.h"

#include "daemon/server/requests/call.h"

#include <stdlib.h>

static const struct timeval longest_wait = {.tv_sec = 1};

struct waiting_flush {
    struct session *session;
    uint64_t serial;
    LIST_ENTRY(waiting_flush) link;
};

static void answer_all(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct debug_barrier *barrier = context;
    struct waiting_flush *flush = LIST_FIRST(&barrier->flushes);
    LIST_INIT(&barrier->flushes);
    for (struct waiting_flush *next; flush; flush = next) {
        call_answer_late(flush->session, flush->serial, NULL);
        next = LIST_NEXT(flush, link);
        free(flush);
    }
    event_del(barrier->timeout);
}

/* The event may come from an earlier run, so this asks the executor again. */
static void went_idle(evutil_socket_t fd, short what, void *context)
{
    struct debug_barrier *barrier = context;
    if (!LIST_EMPTY(&barrier->flushes) && !executor_let_run(barrier->server->executor))
        answer_all(fd, what, barrier);
}

struct debug_barrier *debug_barrier_new(struct server *server)
{
    struct debug_barrier *barrier = malloc(sizeof *barrier);
    if (!barrier)
        return NULL;
    *barrier = (struct debug_barrier){
        .server = server,
        .went_idle = event_new(server->loop, -1, 0, went_idle, barrier),
        .timeout = event_new(server->loop, -1, 0, answer_all, barrier),
    };
    if (barrier->went_idle && barrier->timeout)
        return barrier;
    debug_barrier_free(barrier);
    return NULL;
}

void debug_barrier_free(struct debug_barrier *barrier)
{
    if (!barrier)
        return;
    if (barrier->went_idle)
        event_free(barrier->went_idle);
    if (barrier->timeout)
        event_free(barrier->timeout);
    free(barrier);
}

bool debug_barrier_flush(struct debug_barrier *barrier, struct session *session, uint64_t serial)
{
    if (!executor_let_run(barrier->server->executor) || serial == 0)
        return false;
    struct waiting_flush *flush = malloc(sizeof *flush);
    if (!flush)
        return false;
    if (LIST_EMPTY(&barrier->flushes))
        event_add(barrier->timeout, &longest_wait);
    *flush = (struct waiting_flush){.session = session, .serial = serial};
    LIST_INSERT_HEAD(&barrier->flushes, flush, link);
    return true;
}

void debug_barrier_forget(struct debug_barrier *barrier, const struct session *session)
{
    for (struct waiting_flush *flush = LIST_FIRST(&barrier->flushes), *next; flush; flush = next) {
        next = LIST_NEXT(flush, link);
        if (flush->session == session) {
            LIST_REMOVE(flush, link);
            free(flush);
        }
    }
}
