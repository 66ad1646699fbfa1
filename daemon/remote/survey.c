/* What concerns all hosts together: pauses, traces and looks at their state. */
#include "daemon/base/offload.h"
#include "daemon/inspect/pause.h"
#include "daemon/remote/host.h"
#include "daemon/remote/messages.h"

enum {
    CATCH_UP_READS = 64 /* after which further hosts' reports wait for their turn */
};

void remote_catch_up(struct remote *remote)
{
    struct host *host;
    unsigned reads = 0;
    LIST_FOREACH (host, &remote->hosts, link) {
        if (reads < CATCH_UP_READS)
            reads += control_catch_up(host);
        /* Offloaded work ends with letting the jobs run that a debug scheduler holds back. */
        if (!remote->executor->let_run || !offload_is_needed(host->user->uid))
            messages_collect_soon(host);
    }
    if (remote->host_count > 0) {
        defer_run();
        worker_report_completions();
    }
}

void remote_review_cpu_slots(struct remote *remote)
{
    struct host *host;
    LIST_FOREACH (host, &remote->hosts, link) {
        host_lock(host);
        loans_review_cpu_slots(host);
        host_unlock(host);
    }
}

uint64_t remote_count_values(struct remote *remote, const struct user *user)
{
    struct host *host;
    uint64_t count = 0;
    LIST_FOREACH (host, &remote->hosts, link)
        if (host->user == user)
            count += (uint32_t)atomic_load(&host->memory->values);
    return count;
}

static void tell_pause(struct host *host)
{
    control_send(host, HOST_COMMAND(PAUSE, .flag = pause_is_on()), true);
}

void remote_tell_pause(struct remote *remote)
{
    struct host *host;
    if (remote->is_paused == pause_is_on())
        return;
    remote->is_paused = pause_is_on();
    LIST_FOREACH (host, &remote->hosts, link) {
        tell_pause(host);
        host_lock(host);
        if (remote->executor->steps_singly)
            loans_want(host, SCHEDULER_DEFAULT, (struct core_request){.count = 1});
        host_unlock(host);
    }
}

/* Tracing */

static void tell_trace(struct host *host)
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
        tell_trace(host);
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

/* Large entries count as several. */
static size_t weight_of(const Phlwire__HostReport *report)
{
    enum {
        ENTRY_BYTES = 512
    };
    return MAX(entries_in(report), phlwire__host_report__get_packed_size(report) / ENTRY_BYTES);
}

void remote_keep_trace(struct host *host, Phlwire__HostReport *report)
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

void remote_greet(struct host *host)
{
    struct remote *remote = host->remote;
    if (!this_worker.step) {
        worker_enter(WORKER_UNLISTED);
        worker_sleeps();
        remote->ends_jobs = true;
    }
    if (pause_is_on())
        tell_pause(host);
    if (remote->trace.is_running)
        tell_trace(host);
}

/* Steps */

bool remote_visit_steps(struct remote *remote,
                        void (*visit)(const struct host_step *step, void *context), void *context)
{
    struct host *host;
    bool is_lent = false;
    LIST_FOREACH (host, &remote->hosts, link) {
        if (!host_lock_unless_slow(host)) {
            is_lent = true;
            continue;
        }
        for (unsigned i = 0; host->plugin && i < host->thread_count; i++) {
            struct lent_thread *thread = &host->loans.threads[i];
            if (thread->state <= THREAD_FREE)
                continue;
            struct host_step step = {thread->worker, step_snapshot(&host->memory->threads[i].step),
                                     0, &thread->watch};
            step.uncounted = (uint32_t)(step.snapshot.count - thread->steps);
            bool is_known = step.snapshot.kernel_number - 1 < host->plugin->kernel_count;
            step.snapshot.job = is_known ? step.snapshot.job : 0;
            step.snapshot.kernel =
                is_known ? host->plugin->kernels[step.snapshot.kernel_number - 1].name : "";
            step.snapshot.uid = host->user->uid;
            visit(&step, context);
            is_lent |= thread->worker < remote->worker_threads->cpu_slot_count;
        }
        host_unlock(host);
    }
    return is_lent;
}
