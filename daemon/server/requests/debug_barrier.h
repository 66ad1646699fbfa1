/*
 * The debug scheduler holds jobs back until a client flushes. The flush then acts as a barrier: it
 * lets the jobs run, and is answered when none is ready any more, or after a second. So the
 * client's next requests do not race with them. All of this runs on the event loop.
 */
#pragma once

#include "daemon/server/session/session.h"

struct debug_barrier {
    struct server *server;
    struct event
        *went_idle; /* any thread makes it active when the executor has no ready job left */
    struct event *timeout;
    LIST_HEAD(, waiting_flush) flushes;
};

/* NULL without memory. */
struct debug_barrier *debug_barrier_new(struct server *server);
void debug_barrier_free(struct debug_barrier *barrier);

/* Lets the jobs run. Returns true if it will answer this flush later. */
bool debug_barrier_flush(struct debug_barrier *barrier, struct session *session, uint64_t serial);

/* Drops the flushes of a session that is closing. */
void debug_barrier_forget(struct debug_barrier *barrier, const struct session *session);
