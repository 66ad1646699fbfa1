/*
 * A kept plugin's host serves all sessions of a user, and has a thread for each worker. When long
 * steps have held all of those for some milliseconds, each other session that waits there is
 * isolated (supervisor.h), and takes its jobs along. A host that is stopped counts the same.
 */
#pragma once

#include "daemon/core/defer.h"

#include <event2/event.h>
#include <stdbool.h>

struct host;

/* It is under the host's mutex. */
struct isolation {
    struct event *look;
    bool is_due;   /* `look` comes soon */
    bool has_news; /* a session may wait that the last move has not seen */

    bool is_moving; /* the rest is in use */
    struct work move;
    unsigned scheduler; /* whose threads are held */
    size_t room;        /* for further hosts */
};

/* On the event loop. False without memory. */
bool isolation_init(struct host *host);
void isolation_deinit(struct host *host);

/* Under the mutex of a kept plugin's host: a job has come beside another owner's. */
void isolation_watch(struct host *host);
