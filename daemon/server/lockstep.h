/*
 * Under an executor that holds jobs back, a flush lets them run and is answered when they have, so
 * that the client's next requests do not race with them. All of it is on the event loop.
 */
#pragma once

#include "daemon/runtime/sched/executor.h"
#include "daemon/server/session.h"

struct lockstep {
    struct executor *executor; /* set once it exists */
    struct event *ran_dry;
    struct event *impatience;
    LIST_HEAD(, waiting_flush) flushes;
};

/* False without memory. */
bool lockstep_init(struct lockstep *lockstep, struct event_base *loop);
void lockstep_deinit(struct lockstep *lockstep);

/* Returns true if it will answer this flush later. */
bool lockstep_flush(struct lockstep *lockstep, struct session *session, uint64_t serial);

void lockstep_forget(struct lockstep *lockstep, const struct session *session);
