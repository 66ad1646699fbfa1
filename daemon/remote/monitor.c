#include "daemon/remote/monitor.h"

#include "daemon/inspect/wire.h"
#include "daemon/remote/host.h"

#include <sys/socket.h>

enum {
    REPORT_MAX = 96 << 10
};

static void started(struct host *host, const Phlwire__MonitorReport *report)
{
    struct frame_reader *reader = &host->monitor.reader;
    host->pid = (pid_t)report->pid;
    if (host->keeper && reader->fd_count > 0)
        launcher_keep_copy(host->launcher, reader->fds[0]);
    if (report->is_wrapped && !host->ready && !host->is_abandoned)
        event_del(host->patience);
}

/* Takes over the report. Returns whether the host has ended, or will never start. */
static bool serve(struct host *host, Phlwire__MonitorReport *report)
{
    bool is_unfit = report->kind == PHLWIRE__MONITOR_REPORT__KIND__UNFIT && report->error;
    if (is_unfit)
        host_note_unfit(host, report->error);
    if (is_unfit || report->kind == PHLWIRE__MONITOR_REPORT__KIND__ENDED) {
        host->monitor.ending = report;
        return true;
    }
    if (report->kind == PHLWIRE__MONITOR_REPORT__KIND__STARTED)
        started(host, report);
    frame_message_free(&report->base);
    return false;
}

static void hear(struct host *host)
{
    struct monitor *monitor = &host->monitor;
    ssize_t got = frame_receive(&monitor->reader, event_get_fd(monitor->readable));
    ProtobufCMessage *report;
    int found;
    while ((found = frame_next(&monitor->reader, &phlwire__monitor_report__descriptor, &report)) >
           0) {
        if (serve(host, (Phlwire__MonitorReport *)report)) {
            host_bury(host);
            return;
        }
    }
    frame_close_fds(&monitor->reader);
    if (found == 0 && (got > 0 || got == -EAGAIN || got == -EINTR) &&
        !closer_is_full(host->remote->closer_of(host->user)))
        return;
    event_del(monitor->readable);
    monitor->has_gone = true;
    host_abandon(host);
}

static bool hear_in_turn(struct share_entry *entry, uint64_t deadline)
{
    (void)deadline;
    hear(container_of(entry, struct host, monitor.entry));
    return false;
}

static void became_readable(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct host *host = context;
    loop_share_serve(host->remote->share_of(host->user), &host->monitor.entry);
}

static void discard(struct frame_reader *reader, int fd)
{
    struct host *host = container_of(reader, struct host, monitor.reader);
    closer_put(host->remote->closer_of(host->user), fd);
}

bool monitor_open(struct host *host, int socket)
{
    struct monitor *monitor = &host->monitor;
    *monitor = (struct monitor){
        .socket = socket,
        .entry.serve = hear_in_turn,
        .readable =
            event_new(host->remote->loop, socket, EV_READ | EV_PERSIST, became_readable, host),
        .reader = {.limit = REPORT_MAX, .discard = discard},
    };
    return monitor->readable && event_add(monitor->readable, NULL) == 0;
}

void monitor_kill_host(struct monitor *monitor)
{
    lock_take(&monitor->lock);
    if (monitor->socket >= 0)
        shutdown(monitor->socket, SHUT_WR);
    lock_drop(&monitor->lock);
}

void monitor_close(struct host *host)
{
    struct monitor *monitor = &host->monitor;
    loop_share_leave(&monitor->entry);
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
