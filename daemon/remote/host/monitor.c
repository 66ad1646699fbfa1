#include "daemon/remote/host/monitor.h"

enum {
    REPORT_MAX = 96 << 10
};

static void discard(struct frame_reader *reader, int fd)
{
    struct host *host = container_of(reader, struct host, monitor.reader);
    closer_put(host->remote->closer_of(host->user), fd);
}

bool monitor_open(struct host *host, int socket, share_function *read)
{
    struct monitor *monitor = &host->monitor;
    *monitor = (struct monitor){
        .socket = socket,
        .reading = {.entry.serve = read, .share = host->remote->share_of(host->user)},
        .readable = fair_event_new(host->remote, socket, EV_READ | EV_PERSIST, &monitor->reading),
        .reader = {.limit = REPORT_MAX, .discard = discard},
    };
    return monitor->readable && event_add(monitor->readable, NULL) == 0;
}

void monitor_close(struct host *host)
{
    struct monitor *monitor = &host->monitor;
    loop_share_leave(&monitor->reading.entry);
    g_clear_pointer(&monitor->readable, event_free);
    frame_reader_deinit(&monitor->reader);
    frame_message_free((ProtobufCMessage *)g_steal_pointer(&monitor->ending));
    lock_take(&monitor->lock);
    int socket = monitor->socket;
    monitor->socket = -1;
    lock_drop(&monitor->lock);
    if (socket >= 0)
        closer_put_socket(host->remote->closer_of(host->user), socket);
}
