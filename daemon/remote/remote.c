#include "daemon/remote/remote.h"

#include "daemon/inspect/pause.h"
#include "daemon/remote/forward/collect.h"
#include "daemon/remote/forward/forward.h"
#include "daemon/remote/host/control.h"
#include "daemon/remote/lend/lending.h"
#include "daemon/remote/lend/throttle.h"
#include "daemon/remote/lifecycle/reports.h"
#include "daemon/remote/lifecycle/restart.h"
#include "daemon/remote/lifecycle/shutdown.h"
#include "daemon/remote/resources/loan.h"

#include <signal.h>

enum {
    CATCH_UP_READS = 64 /* in one catch-up; further hosts' reports wait for their turn */
};

static void cpu_slots_changed(evutil_socket_t fd, short what, void *remote)
{
    (void)fd, (void)what;
    remote_review_cpu_slots(remote);
    remote_let_run(remote);
}

static void threads_added(struct work *work)
{
    event_active(container_of(work, struct remote, threads_added)->cpu_slots_changed, EV_READ, 0);
}

bool remote_init(struct remote *remote)
{
    remote->run_loan = lending_run;
    remote->run_permit = throttle_run_permit;
    remote->start_host = restart_next_host;
    remote->threads_added.run = threads_added;
    remote->cpu_slots_changed = event_new(remote->loop, -1, 0, cpu_slots_changed, remote);
    schedulers[SCHEDULER_REMOTE] = &forwarding_scheduler;
    g_queue_init(&remote->trace.reports);
    /* Trusted kernels wait for the programs that they start, so this must not be ignored. */
    (void)signal(SIGCHLD, SIG_DFL);
    return remote->cpu_slots_changed;
}

void remote_stop(struct remote *remote)
{
    struct host *host;
    remote->stopping = true;
    LIST_FOREACH (host, &remote->hosts, link) {
        host_kill(host, "the daemon is stopping");
        host_abandon(host);
    }
}

static bool is_reading_a_manifest(const struct remote *remote)
{
    const struct fenced_plugin *fenced = LIST_FIRST(&remote->plugins);
    while (fenced && !fenced->reading)
        fenced = LIST_NEXT(fenced, link);
    return fenced;
}

void remote_deinit(struct remote *remote)
{
    if (!remote->loop)
        return;
    event_base_loop(remote->loop, EVLOOP_NONBLOCK);
    while (!LIST_EMPTY(&remote->hosts) || is_reading_a_manifest(remote))
        event_base_loop(remote->loop, EVLOOP_ONCE | EVLOOP_NO_EXIT_ON_EMPTY);
    remote_discard_trace(remote);
    if (remote->cpu_slots_changed)
        event_free(remote->cpu_slots_changed);
    if (remote->ends_jobs)
        worker_leave();
}

void remote_catch_up(struct remote *remote)
{
    struct host *host;
    unsigned reads = 0;
    LIST_FOREACH (host, &remote->hosts, link) {
        if (reads < CATCH_UP_READS)
            reads += control_catch_up(host);
        /* Offloaded work would end by releasing the jobs that a debug scheduler holds back. */
        if (!remote->executor->let_run || !offload_is_needed(host->user->uid))
            collect_host_soon(host);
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

void remote_tell_pause(struct remote *remote)
{
    struct host *host;
    if (remote->is_paused == pause_is_on())
        return;
    remote->is_paused = pause_is_on();
    LIST_FOREACH (host, &remote->hosts, link) {
        control_tell_pause(host);
        host_lock(host);
        if (remote->executor->steps_singly)
            loans_want(host, SCHEDULER_DEFAULT, (struct core_request){.count = 1});
        host_unlock(host);
    }
}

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
