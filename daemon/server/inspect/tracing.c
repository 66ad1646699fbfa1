#include "daemon/server/inspect/tracing.h"

#include "daemon/inspect/trace.h"
#include "daemon/remote/host/host.h"
#include "daemon/remote/lifecycle/reports.h"
#include "daemon/server/inspect/job_page.h"
#include "daemon/server/inspect/routes.h"
#include "daemon/server/requests/host_query.h"

#include <phalanstery/inspect.h>

enum {
    ENTRIES_PER_TAKE = 64,
    STEPS_PER_WEIGHT = 4,
};

/* The session whose trace is running or can still be read. */
static const struct session *tracer;

static struct error *serve_trace_start(struct call *call)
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

static struct error *serve_trace_stop(struct call *call)
{
    struct error *error = check_tracer(call);
    if (!error) {
        trace_stop();
        remote_stop_trace(&call->session->server->remote);
    }
    return error;
}

void tracing_forget_session(const struct session *session)
{
    if (tracer == session) {
        trace_discard();
        remote_discard_trace(&session->server->remote);
        tracer = NULL;
    }
}

/* The reply that is being made. */
struct reading {
    Phlwire__Trace *trace;
    struct job_page ends;
};

static bool has_room(const struct reading *reading)
{
    return reading->ends.weight + reading->trace->n_steps / STEPS_PER_WEIGHT < PAGE_WEIGHT;
}

static void add_end(struct job_page *ends, struct job *job)
{
    size_t before = ends->count;
    job_page_add(ends, &job->outcome, DETAIL_LINKS);
    if (ends->count > before)
        describe_causes(ends->infos[before], job);
}

/* Adds some of the daemon's own entries. Returns whether there were any. */
static bool add_own_entries(struct call *call, struct reading *reading)
{
    Phlwire__Trace *trace = reading->trace;
    struct trace_entry entries[ENTRIES_PER_TAKE];
    size_t count = trace_take(entries, ENTRIES_PER_TAKE, &trace->lost);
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
    if (!report || !call_keep_report(call, report))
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
    Phlwire__Step **steps = call_alloc(
        call, (STEPS_PER_WEIGHT * PAGE_WEIGHT + ENTRIES_PER_TAKE + TRACE_BATCH) * sizeof(void *));
    if (!reading.trace || !steps ||
        !job_page_init(&reading.ends, call, ENTRIES_PER_TAKE + TRACE_BATCH))
        return error_no_memory();
    phlwire__trace__init(call->reply.trace = reading.trace);
    reading.trace->steps = steps;
    for (bool has_more = true; has_more && has_room(&reading);)
        has_more = add_own_entries(call, &reading) + add_hosts_entries(call, &reading);
    reading.trace->jobs = reading.ends.infos;
    reading.trace->n_jobs = reading.ends.count;
    return NULL;
}

static struct error *serve_trace_read(struct call *call)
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
            host_query_ask(call, host, HOST_COMMAND(SEND_TRACE), NULL, NULL);
        else
            control_catch_up(host); /* it may have given back its last core just now */
    defer_run();
    worker_report_completions();
    call->then = read_trace;
    return NULL;
}

const struct route tracing_routes[] = {
    ROUTE(TRACE_START, serve_trace_start, 0),
    ROUTE(TRACE_READ, serve_trace_read, 0),
    ROUTE(TRACE_STOP, serve_trace_stop, 0),
    {0},
};
