#include "daemon/remote/lifecycle/monitor_reports.h"

#include "daemon/remote/host/monitor.h"
#include "daemon/remote/lifecycle/shutdown.h"
#include "daemon/remote/lifecycle/teardown.h"

static void started(struct host *host, const Phlwire__MonitorReport *report)
{
    struct frame_reader *reader = &host->monitor.reader;
    host->pid = (pid_t)report->pid;
    if (host->observer && reader->fd_count > 0)
        launcher_keep_copy(host->launcher, reader->fds[0]);
    /* A debugger or the like may hold the host up for any time. */
    if (report->is_wrapped && !host->ready && !host->is_abandoned)
        event_del(host->timer);
}

/* Takes over the report. Returns whether the host has ended, or will never start. */
static bool serve(struct host *host, Phlwire__MonitorReport *report)
{
    bool has_failed = report->kind == PHLWIRE__MONITOR_REPORT__KIND__FAILED && report->error;
    if (has_failed)
        host_set_load_error(host, report->error);
    if (has_failed || report->kind == PHLWIRE__MONITOR_REPORT__KIND__ENDED) {
        host->monitor.ending = report;
        return true;
    }
    if (report->kind == PHLWIRE__MONITOR_REPORT__KIND__STARTED)
        started(host, report);
    frame_message_free(&report->base);
    return false;
}

static void read_reports(struct host *host)
{
    struct monitor *monitor = &host->monitor;
    ssize_t got = frame_receive(&monitor->reader, event_get_fd(monitor->readable));
    ProtobufCMessage *report;
    int found;
    while ((found = frame_next(&monitor->reader, &phlwire__monitor_report__descriptor, &report)) >
           0) {
        if (serve(host, (Phlwire__MonitorReport *)report)) {
            host_tear_down(host);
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

static bool read_in_turn(struct share_entry *entry, uint64_t deadline)
{
    (void)deadline;
    read_reports(container_of(entry, struct host, monitor.reading.entry));
    return false;
}

bool monitor_reports_open(struct host *host, int socket)
{
    return monitor_open(host, socket, read_in_turn);
}
