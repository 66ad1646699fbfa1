/* The daemon's side of a host's monitor, on the event loop. All that it says may be a lie. */
#pragma once

#include "daemon/base/lock.h"
#include "daemon/io/event/loop_share.h"
#include "proto/frame.h"
#include "proto/host.pb-c.h"

#include <event2/event.h>

struct host;

struct monitor {
    struct lock lock; /* guards closing the socket */
    int socket;       /* or -1 */
    struct event *readable;
    struct share_entry entry;
    struct frame_reader reader;
    Phlwire__MonitorReport *ending; /* or NULL */
    bool has_gone;                  /* without a word of its host's end */
};

/* Takes over the socket. False without memory. Either way, monitor_close() follows. */
bool monitor_open(struct host *host, int socket);
void monitor_close(struct host *host);

/* From any thread. */
void monitor_kill_host(struct monitor *monitor);
