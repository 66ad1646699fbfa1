#include "daemon/remote/lifecycle/reports.h"

#include "daemon/remote/forward/collect.h"
#include "daemon/remote/host/control.h"
#include "daemon/remote/host/trace.h"
#include "daemon/remote/lifecycle/shutdown.h"
#include "daemon/remote/lifecycle/stopping.h"
#include "daemon/remote/resources/loan.h"

#include <sys/socket.h>

enum {
    READS_IN_A_ROW = 64
};

static void host_became_ready(struct host *host, const Phlwire__HostReport *report)
{
    if (host->is_abandoned)
        return;
    host->ready = true;
    event_del(host->timer);
    host_lock(host);
    host->is_single_threaded = report->number & PHL_SINGLE_THREADED;
    host->hosts_wanted = report->hosts;
    host->jobs_most = report->jobs_per_host;
    loans_start(host);
    host_unlock(host);
    host->observer->ready(host->observer, host, report->data.data, report->data.len);
}

static void late_error(struct host *host, const Phlwire__Error *wire)
{
    struct error *error = host_error(host, wire);
    host->user->services->late_error(host->user->services, error);
    error_unref(error);
}

/* Serves a report of a host that is not ready yet. Returns false if it is invalid. */
static bool serve_starting(struct host *host, const Phlwire__HostReport *report)
{
    if (report->kind == PHLWIRE__HOST_REPORT__KIND__READY)
        host_became_ready(host, report);
    else if (report->kind == PHLWIRE__HOST_REPORT__KIND__FAILED && report->error)
        host_set_load_error(host, report->error);
    else
        return host->is_abandoned;
    return true;
}

/* Takes over the report. Returns false if it is invalid. */
static bool serve(struct host *host, Phlwire__HostReport *report, bool *has_collected)
{
    bool is_valid = true;
    if (!host->ready) {
        is_valid = serve_starting(host, report);
    } else if (report->kind == PHLWIRE__HOST_REPORT__KIND__ANSWER && report->serial > 0) {
        control_take_answer(&host->control, report);
        return true;
    } else if (report->kind == PHLWIRE__HOST_REPORT__KIND__TRACE && report->trace) {
        trace_keep_report(host, report);
        return true;
    } else if (report->kind == PHLWIRE__HOST_REPORT__KIND__DOORBELL) {
        if (!*has_collected) /* one collection answers all doorbells of one read */
            collect_host_soon(host);
        *has_collected = true;
    } else if (report->kind == PHLWIRE__HOST_REPORT__KIND__CHANGED) {
        control_tell_watcher(&host->control, report);
    } else if (report->kind == PHLWIRE__HOST_REPORT__KIND__LATE_ERROR && report->error) {
        late_error(host, report->error);
    } else if (report->kind == PHLWIRE__HOST_REPORT__KIND__FORCED) {
        stopping_add_child(host, report->id, report->number);
    } else {
        is_valid = false;
    }
    frame_message_free(&report->base);
    return is_valid;
}

/* Reads from the socket once. Returns whether there may be more. */
static bool read_reports(struct host *host)
{
    struct control *control = &host->control;
    if (!control_is_open(host))
        return false;
    ssize_t got = frame_receive(&control->reader, event_get_fd(control->readable));
    if (got == -EAGAIN || got == -EINTR)
        return false;
    int found;
    ProtobufCMessage *report;
    bool has_collected = false;
    while ((found = frame_next(&control->reader, &phlwire__host_report__descriptor, &report)) > 0) {
        control->reports++;
        if (!serve(host, (Phlwire__HostReport *)report, &has_collected))
            break;
    }
    frame_close_fds(&control->reader);
    if (!backlog_charge(&control->unread, &control->reader.input) && found == 0)
        found = -ENOMEM;
    if (got > 0 && found == 0 && !closer_is_full(host->remote->closer_of(host->user)))
        return true;
    event_del(control->readable);
    if (found != 0 && found != -ENOMEM)
        host_reject(host);
    else
        host_end_process(host);
    if (got <= 0)
        host_hung_up(host);
    return false;
}

static bool read_in_turn(struct share_entry *entry, uint64_t deadline)
{
    (void)deadline;
    struct host *host = container_of(entry, struct host, control.reading.entry);
    read_reports(host);
    remote_let_run(host->remote);
    return false;
}

unsigned control_catch_up(struct host *host)
{
    unsigned reads = 0;
    while (reads < READS_IN_A_ROW && atomic_load(&host->memory->reports) != host->control.reports &&
           read_reports(host))
        reads++;
    return reads;
}

void reports_drain(struct host *host)
{
    /* A process that the host has forked could otherwise go on writing. */
    shutdown(event_get_fd(host->control.readable), SHUT_RD);
    while (read_reports(host))
        continue;
}

/* The answer may have come, and only be unread. */
static void question_timed_out(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct host *host = context;
    control_catch_up(host);
    control_expire_questions(host);
    remote_let_run(host->remote);
}

bool reports_open(struct host *host, int socket)
{
    return control_open(host, socket, read_in_turn, question_timed_out);
}
