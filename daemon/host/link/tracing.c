#include "daemon/host/link/tracing.h"

#include "daemon/host/link/ipc.h"
#include "daemon/inspect/describe.h"

pthread_mutex_t inspection_mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

static uint64_t current;

/* Returns whether there may be more entries. */
static bool send_batch(void)
{
    struct trace_entry entries[TRACE_BATCH];
    Phlwire__Step *steps[TRACE_BATCH];
    Phlwire__JobInfo *jobs[TRACE_BATCH];
    Phlwire__Trace trace = PHLWIRE__TRACE__INIT;
    struct message_arena arena = {0};
    size_t weight = 0;
    size_t count = trace_take(entries, TRACE_BATCH, &trace.lost);
    trace.steps = steps;
    trace.jobs = jobs;
    for (size_t i = 0; i < count; i++) {
        struct outcome *outcome = &entries[i].job->outcome;
        if (entries[i].is_end)
            jobs[trace.n_jobs++] = describe_outcome(&arena, outcome, DETAIL_LINKS, false, &weight);
        else
            steps[trace.n_steps++] = describe_step(&arena, &entries[i]);
        outcome_unref(outcome);
    }
    if (count + trace.lost > 0 &&
        (arena.is_out_of_memory ||
         !ipc_report(HOST_REPORT(TRACE, .number = current, .trace = &trace)))) {
        trace.lost += count;
        trace.n_jobs = trace.n_steps = 0;
        ipc_report(HOST_REPORT(TRACE, .number = current, .trace = &trace));
    }
    message_arena_clear(&arena);
    return count == TRACE_BATCH;
}

/* The number of batches is bounded, since other threads may go on recording. */
static void send_all(void)
{
    size_t most = (size_t)this_host.memory->thread_count * TRACE_ENTRIES / TRACE_BATCH;
    while (send_batch() && most-- > 0)
        continue;
}

void tracing_send(void)
{
    if (!trace_is_running())
        return;
    pthread_mutex_lock(&inspection_mutex);
    send_all();
    pthread_mutex_unlock(&inspection_mutex);
}

void tracing_keep_up(void)
{
    if (likely(!trace_is_running()))
        return;
    lock_take(&this_worker.trace.lock);
    bool has_many = this_worker.trace.count >= 16 * TRACE_BATCH;
    lock_drop(&this_worker.trace.lock);
    if (has_many)
        tracing_send();
}

void tracing_set(uint64_t number, bool with_ends)
{
    pthread_mutex_lock(&inspection_mutex);
    trace_stop();
    send_all();
    trace_discard();
    current = number;
    if (number && !trace_start(with_ends))
        host_fatal("trace", -ENOMEM);
    pthread_mutex_unlock(&inspection_mutex);
}
