/* What the daemon and a service manager tell each other. Without one, nothing is said. */
#pragma once

#include "daemon/base/error.h"

#include <event2/event.h>

struct manager {
    int socket;                /* a listening socket that it has passed, or -1 */
    uint64_t keepalive_period; /* in nanoseconds; 0 if it keeps no watchdog */
    struct event *keepalive;
};

/* Before there are threads: this edits the environment. */
MUST_USE struct error *manager_init(struct manager *manager);

/* Feeds its watchdog for as long as the loop turns. False without memory. */
bool manager_start_keepalive(struct manager *manager, struct event_base *loop);
void manager_stop_keepalive(struct manager *manager);

enum manager_event {
    MANAGER_STATUS,
    MANAGER_READY,
    MANAGER_RELOADING,
    MANAGER_STOPPING,
};

/* Sends the news with a line for `systemctl status`. */
void manager_notify(enum manager_event event, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Asks it not to give up on a start, reload or stop for this long, and a little more. */
void manager_extend_timeout(uint64_t nanoseconds);
