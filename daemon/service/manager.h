/*
 * What the daemon and a service manager such as systemd tell each other. Without a manager these
 * functions do nothing.
 */
#pragma once

#include "daemon/base/error.h"

#include <event2/event.h>

struct manager {
    int socket;                /* a listening socket that it has passed, or -1 */
    uint64_t keepalive_period; /* in nanoseconds; 0 if it keeps no watchdog */
    struct event *keepalive;
};

/* Reads what the manager has passed. It edits the environment, so there may be no threads yet. */
MUST_USE struct error *manager_init(struct manager *manager);

/*
 * Starts a timer that notifies the manager's watchdog, if there is one. The timer runs on the event
 * loop, so it stops when that is stuck. False without memory.
 */
bool manager_start_keepalive(struct manager *manager, struct event_base *loop);
void manager_stop_keepalive(struct manager *manager);

enum manager_event {
    MANAGER_STATUS,
    MANAGER_READY,
    MANAGER_RELOADING,
    MANAGER_STOPPING,
};

/* Sends a line for `systemctl status`, and the event unless that is MANAGER_STATUS. */
void manager_notify(enum manager_event event, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Asks the manager not to give up on a start, reload or stop for this long, and a little more. */
void manager_extend_timeout(uint64_t nanoseconds);
