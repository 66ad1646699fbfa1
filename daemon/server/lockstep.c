#include "daemon/server/lockstep.h"

#include "daemon/server/call.h"

#include <errno.h>
#include <stdlib.h>

static const struct timeval patience = {.tv_sec = 1};

struct waiting_flush {
    struct session *session;
    uint64_t serial;
    LIST_ENTRY(waiting_flush) link;
};

static void answer_all(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct lockstep *lockstep = context;
    struct waiting_flush *flush = LIST_FIRST(&lockstep->flushes);
    LIST_INIT(&lockstep->flushes);
    for (struct waiting_flush *next; flush; flush = next) {
        call_answer_late(flush->session, flush->serial, NULL);
        next = LIST_NEXT(flush, link);
        free(flush);
    }
    event_del(lockstep->impatience);
}

/* The news may be of an earlier run, so it asks again. */
static void ran_dry(evutil_socket_t fd, short what, void *context)
{
    struct lockstep *lockstep = context;
    if (!LIST_EMPTY(&lockstep->flushes) && !executor_let_run(lockstep->executor))
        answer_all(fd, what, lockstep);
}

bool lockstep_init(struct lockstep *lockstep, struct event_base *loop)
{
    *lockstep = (struct lockstep){
        .ran_dry = event_new(loop, -1, 0, ran_dry, lockstep),
        .impatience = event_new(loop, -1, 0, answer_all, lockstep),
    };
    return lockstep->ran_dry && lockstep->impatience;
}

void lockstep_deinit(struct lockstep *lockstep)
{
    if (lockstep->ran_dry)
        event_free(lockstep->ran_dry);
    if (lockstep->impatience)
        event_free(lockstep->impatience);
}

bool lockstep_flush(struct lockstep *lockstep, struct session *session, uint64_t serial)
{
    if (!executor_let_run(lockstep->executor) || serial == 0)
        return false;
    struct waiting_flush *flush = malloc(sizeof *flush);
    if (!flush)
        return false;
    if (LIST_EMPTY(&lockstep->flushes))
        event_add(lockstep->impatience, &patience);
    *flush = (struct waiting_flush){.session = session, .serial = serial};
    LIST_INSERT_HEAD(&lockstep->flushes, flush, link);
    return true;
}

void lockstep_forget(struct lockstep *lockstep, const struct session *session)
{
    for (struct waiting_flush *flush = LIST_FIRST(&lockstep->flushes), *next; flush; flush = next) {
        next = LIST_NEXT(flush, link);
        if (flush->session == session) {
            LIST_REMOVE(flush, link);
            free(flush);
        }
    }
}
