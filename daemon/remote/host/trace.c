#include "daemon/remote/host/trace.h"

#include "daemon/remote/host/control.h"

void trace_tell_host(struct host *host)
{
    const struct remote *remote = host->remote;
    control_send(host,
                 HOST_COMMAND(TRACE, .number = remote->trace.is_running ? remote->trace.number : 0,
                              .flag = remote->trace.with_ends),
                 true);
}

static void set_trace(struct remote *remote, bool is_running)
{
    struct host *host;
    if (!remote->trace.is_running && !is_running)
        return;
    remote->trace.is_running = is_running;
    LIST_FOREACH (host, &remote->hosts, link)
        trace_tell_host(host);
}

void remote_stop_trace(struct remote *remote)
{
    set_trace(remote, false);
}

void remote_discard_trace(struct remote *remote)
{
    uint64_t lost = 0;
    set_trace(remote, false);
    for (Phlwire__HostReport *report; (report = remote_take_trace(remote, &lost));)
        frame_message_free(&report->base);
    remote->trace.number++;
}

void remote_start_trace(struct remote *remote, bool with_ends)
{
    remote_discard_trace(remote);
    remote->trace.with_ends = with_ends;
    set_trace(remote, true);
}

static size_t entries_in(const Phlwire__HostReport *report)
{
    return report->trace->n_steps + report->trace->n_jobs;
}

/* Returns the number of entries, of which large ones count as several. */
static size_t weight_of(const Phlwire__HostReport *report)
{
    enum {
        ENTRY_BYTES = 512
    };
    return MAX(entries_in(report), phlwire__host_report__get_packed_size(report) / ENTRY_BYTES);
}

void trace_keep_report(struct host *host, Phlwire__HostReport *report)
{
    struct remote *remote = host->remote;
    Phlwire__Trace *trace = report->trace;
    for (size_t i = 0; i < trace->n_steps; i++)
        trace->steps[i]->uid = host->user->uid;
    for (size_t i = 0; i < trace->n_jobs; i++)
        host_claim_info(host, trace->jobs[i]);

    size_t count = entries_in(report);
    size_t weight = weight_of(report);
    bool is_current = report->number > 0 && report->number == remote->trace.number;
    bool fits =
        count <= TRACE_BATCH && remote->trace.weight + weight <=
                                    (size_t)TRACE_ENTRIES * remote->worker_threads->cpu_slot_count;
    if (is_current)
        remote->trace.lost += (uint32_t)trace->lost + (fits ? 0 : count);
    if (!is_current || !fits || count == 0) {
        frame_message_free(&report->base);
        return;
    }
    remote->trace.weight += weight;
    g_queue_push_tail(&remote->trace.reports, report);
}

Phlwire__HostReport *remote_take_trace(struct remote *remote, uint64_t *lost)
{
    Phlwire__HostReport *report = g_queue_pop_head(&remote->trace.reports);
    remote->trace.weight -= report ? weight_of(report) : 0;
    *lost += remote->trace.lost;
    remote->trace.lost = 0;
    return report;
}
