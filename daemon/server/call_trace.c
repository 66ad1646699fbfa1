/* Requests about the trace, which belongs to one session at a time. */
#include "daemon/core/notes.h"
#include "daemon/core/trace.h"
#include "daemon/server/describe.h"

#include <phalanstery/inspect.h>

enum {
    HANDFUL = 64,
    STEPS_PER_WEIGHT = 4,
};

/* The session whose trace is running or can still be read. */
static const struct session *tracer;

int call_trace_start(struct call *call)
{
    uint32_t flags = call->request->trace_start->flags;
    if (call_needs_privilege(call, "trace it") < 0)
        return -EPERM;
    if (flags & ~(uint32_t)PHL_TRACE_JOBS)
        return call_fail(call, -EINVAL, "the trace flags %#x are unknown", flags);
    if (trace_is_running())
        return call_fail(call, -EBUSY, "the process %u is tracing the daemon already",
                         tracer->owner.pid);
    int error = trace_start(flags & PHL_TRACE_JOBS);
    tracer = error ? NULL : call->session;
    return error ? call_check(call, REFUSED_FOR_MEMORY) : 0;
}

static int check_tracer(struct call *call)
{
    return tracer == call->session ? 0 : call_fail(call, -ENOENT, "this connection has no trace");
}

int call_trace_stop(struct call *call)
{
    int error = check_tracer(call);
    if (!error)
        trace_stop();
    return error;
}

void call_forget_tracer(const struct session *session)
{
    if (tracer == session) {
        trace_discard();
        tracer = NULL;
    }
}

static void add_step(struct call *call, Phlwire__Trace *trace, const struct trace_entry *entry)
{
    Phlwire__Step *step = call_alloc(call, sizeof *step);
    if (!step)
        return;
    phlwire__step__init(trace->steps[trace->n_steps++] = step);
    step->job = entry->job->outcome.id;
    step->parent = entry->job->parent_id;
    step->kernel = wire_text(entry->job->outcome.kernel);
    step->label = call_copy(call, wire_text(notes_label(entry->job)));
    step->start = entry->start;
    step->duration = entry->duration;
    step->worker = entry->worker;
    step->uid = entry->job->outcome.uid;
    step->pid = entry->job->pid;
}

int call_trace_read(struct call *call)
{
    if (check_tracer(call) < 0)
        return -ENOENT;
    Phlwire__Trace *trace = call->reply.trace = call_alloc(call, sizeof *trace);
    Phlwire__Step **steps =
        call_alloc(call, (STEPS_PER_WEIGHT * PAGE_WEIGHT + HANDFUL) * sizeof(void *));
    struct page ends;
    if (!trace || !steps || !page_init(&ends, call, HANDFUL))
        return -ENOMEM;
    phlwire__trace__init(trace);
    trace->steps = steps;

    struct trace_entry entries[HANDFUL];
    for (size_t count = 1;
         count > 0 && ends.weight + trace->n_steps / STEPS_PER_WEIGHT < PAGE_WEIGHT;) {
        count = trace_take(entries, HANDFUL, &trace->lost);
        for (size_t i = 0; i < count; i++) {
            if (entries[i].is_end)
                page_add(&ends, &entries[i].job->outcome, DETAIL_LINKS);
            else
                add_step(call, trace, &entries[i]);
            outcome_unref(&entries[i].job->outcome);
        }
    }
    trace->jobs = ends.infos;
    trace->n_jobs = ends.count;
    return 0;
}
