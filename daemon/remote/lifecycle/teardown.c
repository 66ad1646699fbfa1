#include "daemon/remote/lifecycle/teardown.h"

#include "daemon/base/clock.h"
#include "daemon/inspect/wire.h"
#include "daemon/remote/forward/isolation.h"
#include "daemon/remote/forward/messages.h"
#include "daemon/remote/forward/window.h"
#include "daemon/remote/host/control.h"
#include "daemon/remote/host/monitor.h"
#include "daemon/remote/lifecycle/reports.h"
#include "daemon/remote/lifecycle/shutdown.h"
#include "daemon/remote/lifecycle/stopping.h"
#include "daemon/remote/resources/loan.h"
#include "daemon/remote/resources/resources.h"
#include "daemon/runtime/plugin/plugin.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/*
 * Returns the step whose kernel is at fault, else any that was under way, else one without a job.
 */
static struct step_snapshot find_last_step(const struct host *host, bool *is_at_fault)
{
    const struct host_thread *threads = host->memory->threads;
    uint32_t crashed_thread = atomic_load(&host->memory->crashed_thread) - 1;
    *is_at_fault = crashed_thread < host->thread_count;
    struct step_snapshot step =
        *is_at_fault ? step_snapshot(&threads[crashed_thread].step) : (struct step_snapshot){0};
    for (size_t i = 0; !*is_at_fault && !step.job && i < host->thread_count; i++)
        step = step_snapshot(&threads[i].step);
    return step;
}

static void write_exit_reason(struct host *host)
{
    const Phlwire__MonitorReport *ending = host->monitor.ending;
    char how[128] = "was lost with its monitor";
    char where[PHL_NAME_MAX + 64] = "";
    bool is_at_fault;
    struct step_snapshot step = find_last_step(host, &is_at_fault);
    if (*host->exit_reason)
        return;
    if (atomic_load(&host->is_rejected))
        (void)snprintf(how, sizeof how, "was killed because %s",
                       "it damaged what it shares with the daemon");
    else if (ending)
        (void)snprintf(how, sizeof how, "%.*s", WIRE_TEXT(ending->how));
    if (step.job && host->plugin && step.kernel_number - 1 < host->plugin->kernel_count)
        (void)snprintf(where, sizeof where, " %s the kernel %s, job %016" PRIx64,
                       is_at_fault ? "in" : "while it ran",
                       host->plugin->kernels[step.kernel_number - 1].name, step.job);
    (void)snprintf(host->exit_reason, sizeof host->exit_reason, "%s%s%.*s", how, where,
                   WIRE_TEXT(ending ? ending->detail : (ProtobufCBinaryData){0}));
}

void host_free_events(struct host *host)
{
    control_close(host);
    monitor_close(host);
    stopping_deinit(host);
    isolation_deinit(host);
    if (host->timer)
        event_free(host->timer);
}

/* Marks the host as dead, empties its window, and wakes the workers that wait for its threads. */
static void settle_jobs(struct host *host, struct task_list *ended)
{
    host_lock(host);
    if (!host_is_lost(host))
        messages_serve(host);
    atomic_store(&host->dead, true);
    window_close(host, ended);
    resources_end(host);
    loans_check_idle(host);
    host_unlock(host);
    for (size_t i = 0; i < host->loans.threads_used; i++) {
        atomic_store(&host->memory->threads[i].handoff.word, HANDOFF_IDLE);
        shared_futex_wake(&host->memory->threads[i].handoff.word);
    }
}

static void retire_jobs(struct work *work)
{
    struct host *host = container_of(work, struct host, teardown);
    window_retire(&host->ended);
    host_unref(host);
}

static void finish_teardown(struct host *host)
{
    struct remote *remote = host->remote;
    LIST_REMOVE(host, link);
    remote->host_count--;
    charge_release(&host->charge);
    if (host->plugin && !remote->stopping) {
        remote->host_deaths++;
        remote->warn(host->plugin->name, "process %d, a host of the plugin %s, %s", host->pid,
                     host->plugin->name, host->exit_reason);
    } else if (!host->observer && host->ready &&
               strcmp(host->exit_reason, "exited with status 0") != 0) {
        remote->warn(NULL, "process %d, the host of a plugin that was unloaded, %s", host->pid,
                     host->exit_reason);
    }

    /* The observer comes first, so that a client that retries a failed job gets a new host. */
    if (host->observer)
        host->observer->died(host->observer, host, &host->ended);
    host_free_events(host);
    host->teardown.run = retire_jobs;
    remote_run_or_offload(host->user->uid, &host->teardown);
    remote_let_run(remote);
}

static void settle_offloaded(struct work *work)
{
    struct host *host = container_of(work, struct host, teardown);
    settle_jobs(host, &host->ended);
    event_active(host->timer, EV_READ, 0);
}

void host_tear_down(struct host *host)
{
    reports_drain(host);
    write_exit_reason(host);
    host->is_tearing_down = true;
    if (!offload_is_needed(host->user->uid)) {
        settle_jobs(host, &host->ended);
        finish_teardown(host);
        return;
    }
    event_del(host->monitor.readable);
    loop_share_leave(&host->monitor.reading.entry);
    event_del(host->timer);
    host->teardown.run = settle_offloaded;
    offload(host->user->uid, &host->teardown);
}

void host_timer_expired(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    struct host *host = context;
    char why[128];
    if (host->is_tearing_down) {
        if (what & EV_READ)
            finish_teardown(host);
        return;
    }
    if (host->is_abandoned) {
        host_tear_down(host);
        return;
    }
    (void)snprintf(why, sizeof why, "it did not start within the start timeout of %g s",
                   (double)host->remote->timeouts->start / NS_PER_SECOND);
    host->missed_start_timeout = true;
    host_kill(host, host->observer ? why : "its fini hook did not return in time");
    host_abandon(host);
}
