/*
 * A kept plugin's host serves all sessions of a user, and has a thread for each worker. When one
 * session's steps have held all of those for some milliseconds, each other session that waits there
 * is isolated (supervisor.h), and takes its jobs along. A host that stands still counts the same.
 */
#pragma once

#include <event2/event.h>
#include <stdbool.h>

struct host;

struct isolation {
    struct event *look;
    bool is_due; /* under the host's mutex: `look` is pending */
};

/* On the event loop. False without memory. */
bool isolation_init(struct host *host);
void isolation_deinit(struct host *host);

/* Under the mutex of a kept plugin's host that is not dead, and has jobs of several owners. */
void isolation_watch(struct host *host);
