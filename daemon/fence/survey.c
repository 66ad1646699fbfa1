/* What concerns all hosts together: pauses, traces and looks at their state. */
#include "daemon/core/offload.h"
#include "daemon/core/pause.h"
#include "daemon/fence/host.h"
#include "daemon/fence/messages.h"

enum {
    CATCH_UP_READS = 64 /* after which further hosts' reports wait for their turn */
};

void fence_catch_up(struct fence *fence)
{
    struct host *host;
    unsigned reads = 0;
    LIST_FOREACH (host, &fence->hosts, link) {
        if (reads < CATCH_UP_READS)
            reads += control_catch_up(host);
        /* Offloaded work ends with letting the jobs run that a debug scheduler holds back. */
        if (!fence->executor->let_run || !offload_is_needed(host->domain->uid))
            messages_collect_soon(host);
    }
    if (fence->host_count > 0) {
        defer_run();
        worker_pause();
    }
}

void fence_review_seats(struct fence *fence)
{
    struct host *host;
    LIST_FOREACH (host, &fence->hosts, link) {
        host_lock(host);
        loans_review_seats(host);
        host_unlock(host);
    }
}

uint64_t fence_count_values(struct fence *fence, const struct domain *domain)
{
    struct host *host;
    uint64_t count = 0;
    LIST_FOREACH (host, &fence->hosts, link)
        if (host->domain == domain)
            count += (uint32_t)atomic_load(&host->memory->values);
    return count;
}

static void tell_pause(struct host *host)
{
    control_send(host, HOST_COMMAND(PAUSE, .flag = pause_is_on()), true);
}

void fence_tell_pause(struct fence *fence)
{
    struct host *host;
    if (fence->is_paused == pause_is_on())
        return;
    fence->is_paused = pause_is_on();
    LIST_FOREACH (host, &fence->hosts, link) {
        tell_pause(host);
        host_lock(host);
        if (fence->executor->steps_singly)
            loans_want(host, SCHEDULER_DEFAULT, (struct core_request){.count = 1});
        host_unlock(host);
    }
}

/* Tracing */

static void tell_trace(struct host *host)
{
    const struct fence *fence = host->fence;
    control_send(host,
                 HOST_COMMAND(TRACE, .number = fence->trace.is_running ? fence->trace.number : 0,
                              .flag = fence->trace.with_ends),
                 true);
}

static void set_trace(struct fence *fence, bool is_running)
{
    struct host *host;
    if (!fence->trace.is_running && !is_running)
        return;
    fence->trace.is_running = is_running;
    LIST_FOREACH (host, &fence->hosts, link)
        tell_trace(host);
}

void fence_stop_trace(struct fence *fence)
{
    set_trace(fence, false);
}

void fence_discard_trace(struct fence *fence)
{
    uint64_t lost = 0;
    set_trace(fence, false);
    for (Phlwire__HostReport *report; (report = fence_take_trace(fence, &lost));)
        frame_message_free(&report->base);
    fence->trace.number++;
}

void fence_start_trace(struct fence *fence, bool with_ends)
{
    fence_discard_trace(fence);
    fence->trace.with_ends = with_ends;
    set_trace(fence, true);
}

static size_t entries_in(const Phlwire__HostReport *report)
{
    return report->trace->n_steps + report->trace->n_jobs;
}

/* Large entries count as several. */
static size_t weight_of(const Phlwire__HostReport *report)
{
    enum {
        ENTRY_BYTES = 512
    };
    return MAX(entries_in(report), phlwire__host_report__get_packed_size(report) / ENTRY_BYTES);
}

void fence_keep_trace(struct host *host, Phlwire__HostReport *report)
{
    struct fence *fence = host->fence;
    Phlwire__Trace *trace = report->trace;
    for (size_t i = 0; i < trace->n_steps; i++)
        trace->steps[i]->uid = host->domain->uid;
    for (size_t i = 0; i < trace->n_jobs; i++)
        host_claim_info(host, trace->jobs[i]);

    size_t count = entries_in(report);
    size_t weight = weight_of(report);
    bool is_current = report->number > 0 && report->number == fence->trace.number;
    bool fits = count <= TRACE_BATCH &&
                fence->trace.weight + weight <= (size_t)TRACE_ENTRIES * fence->crew->seat_count;
    if (is_current)
        fence->trace.lost += (uint32_t)trace->lost + (fits ? 0 : count);
    if (!is_current || !fits || count == 0) {
        frame_message_free(&report->base);
        return;
    }
    fence->trace.weight += weight;
    g_queue_push_tail(&fence->trace.reports, report);
}

Phlwire__HostReport *fence_take_trace(struct fence *fence, uint64_t *lost)
{
    Phlwire__HostReport *report = g_queue_pop_head(&fence->trace.reports);
    fence->trace.weight -= report ? weight_of(report) : 0;
    *lost += fence->trace.lost;
    fence->trace.lost = 0;
    return report;
}

void fence_greet(struct host *host)
{
    struct fence *fence = host->fence;
    if (!this_worker.step) {
        worker_enter(WORKER_UNLISTED);
        worker_sleeps();
        fence->ends_jobs = true;
    }
    if (pause_is_on())
        tell_pause(host);
    if (fence->trace.is_running)
        tell_trace(host);
}

/* Steps */

bool fence_visit_steps(struct fence *fence,
                       void (*visit)(const struct host_step *step, void *context), void *context)
{
    struct host *host;
    bool is_lent = false;
    LIST_FOREACH (host, &fence->hosts, link) {
        if (!host_lock_unless_slow(host)) {
            is_lent = true;
            continue;
        }
        for (unsigned i = 0; host->plugin && i < host->thread_count; i++) {
            struct lent_thread *thread = &host->loans.threads[i];
            if (thread->state <= THREAD_FREE)
                continue;
            struct host_step step = {thread->worker, step_glance(&host->memory->threads[i].step), 0,
                                     &thread->watch};
            step.uncounted = (uint32_t)(step.glance.count - thread->steps);
            bool is_known = step.glance.kernel_number - 1 < host->plugin->kernel_count;
            step.glance.job = is_known ? step.glance.job : 0;
            step.glance.kernel =
                is_known ? host->plugin->kernels[step.glance.kernel_number - 1].name : "";
            step.glance.uid = host->domain->uid;
            visit(&step, context);
            is_lent |= thread->worker < fence->crew->seat_count;
        }
        host_unlock(host);
    }
    return is_lent;
}
