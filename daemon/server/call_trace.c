/* Requests about the trace, which belongs to one session at a time. */

#include "daemon/inspect/trace.h"
#include "daemon/remote/host.h"
#include "daemon/server/inquiry.h"
#include "daemon/server/page.h"
#include "daemon/server/server.h"

#include <phalanstery/inspect.h>

enum {
    HANDFUL = 64,
    STEPS_PER_WEIGHT = 4,
};

/* The session whose trace is running or can still be read. */
static const struct session *tracer;

struct error *call_trace_start(struct call *call)
{
    uint32_t flags = call->request->trace_start->flags;
    struct error *error = call_needs_privilege(call, "trace it");
    if (error)
        return error;
    if (flags & ~(uint32_t)PHL_TRACE_JOBS)
        return error_new(-EINVAL, "the trace flags %#x are unknown", flags);
    if (trace_is_running())
        return error_new(-EBUSY, "the process %u is tracing the daemon already", tracer->owner.pid);
    bool has_started = trace_start(flags & PHL_TRACE_JOBS);
    tracer = has_started ? call->session : NULL;
    if (!has_started)
        return error_no_memory();
    remote_start_trace(&call->session->server->remote, flags & PHL_TRACE_JOBS);
    return NULL;
}

static struct error *check_tracer(struct call *call)
{
    return tracer == call->session ? NULL : error_new(-ENOENT, "this connection has no trace");
}

struct error *call_trace_stop(struct call *call)
{
    struct error *error = check_tracer(call);
    if (!error) {
        trace_stop();
        remote_stop_trace(&call->session->server->remote);
    }
    return error;
}

void call_forget_tracer(const struct session *session)
{
    if (tracer == session) {
        trace_discard();
        remote_discard_trace(&session->server->remote);
        tracer = NULL;
    }
}

/* A reply in the making. */
struct reading {
    Phlwire__Trace *trace;
    struct page ends;
};

static bool has_room(const struct reading *reading)
{
    return reading->ends.weight + reading->trace->n_steps / STEPS_PER_WEIGHT < PAGE_WEIGHT;
}

static void add_end(struct page *ends, struct job *job)
{
    size_t before = ends->count;
    page_add(ends, &job->outcome, DETAIL_LINKS);
    if (ends->count > before)
        describe_causes(ends->infos[before], job);
}

/* Returns whether there were any. */
static bool add_own_entries(struct call *call, struct reading *reading)
{
    Phlwire__Trace *trace = reading->trace;
    struct trace_entry entries[HANDFUL];
    size_t count = trace_take(entries, HANDFUL, &trace->lost);
    for (size_t i = 0; i < count; i++) {
        if (entries[i].is_end)
            add_end(&reading->ends, entries[i].job);
        else if ((trace->steps[trace->n_steps] = describe_step(&call->arena, &entries[i])))
            trace->n_steps++;
        outcome_unref(&entries[i].job->outcome);
    }
    return count > 0;
}

static bool add_hosts_entries(struct call *call, struct reading *reading)
{
    Phlwire__Trace *trace = reading->trace;
    Phlwire__HostReport *report = remote_take_trace(&call->session->server->remote, &trace->lost);
    if (!report || !inquiry_keep(call, report))
        return false;
    for (size_t i = 0; i < report->trace->n_steps; i++)
        trace->steps[trace->n_steps++] = report->trace->steps[i];
    for (size_t i = 0; i < report->trace->n_jobs; i++) {
        Phlwire__JobInfo *info = reading->ends.infos[reading->ends.count++] =
            report->trace->jobs[i];
        reading->ends.weight += 1 + (info->n_after + info->n_tickets) / LINKS_PER_WEIGHT;
    }
    return true;
}

static struct error *read_trace(struct call *call)
{
    struct reading reading = {.trace = call_alloc(call, sizeof *reading.trace)};
    Phlwire__Step **steps =
        call_alloc(call, (STEPS_PER_WEIGHT * PAGE_WEIGHT + HANDFUL + TRACE_BATCH) * sizeof(void *));
    if (!reading.trace || !steps || !page_init(&reading.ends, call, HANDFUL + TRACE_BATCH))
        return error_no_memory();
    phlwire__trace__init(call->reply.trace = reading.trace);
    reading.trace->steps = steps;
    for (bool has_more = true; has_more && has_room(&reading);)
        has_more = add_own_entries(call, &reading) + add_hosts_entries(call, &reading);
    reading.trace->jobs = reading.ends.infos;
    reading.trace->n_jobs = reading.ends.count;
    return NULL;
}

struct error *call_trace_read(struct call *call)
{
    struct remote *remote = &call->session->server->remote;
    struct host *host;
    struct error *error = check_tracer(call);
    if (error)
        return error;
    remote_catch_up(remote);
    /* A host sends its entries when a thread gives back its core, so only a busy one has more. */
    LIST_FOREACH (host, &remote->hosts, link)
        if (remote->trace.weight == 0 && host_has_cores(host))
            inquiry_ask(call, host, HOST_COMMAND(SEND_TRACE), NULL, NULL);
        else
            control_catch_up(host); /* it may have given back its last core just now */
    defer_run();
    worker_report_completions();
    call->then = read_trace;
    return NULL;
}
