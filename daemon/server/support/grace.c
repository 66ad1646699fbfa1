#include "daemon/server/support/grace.h"

#include "daemon/base/offload.h"
#include "daemon/inspect/stop_status.h"
#include "daemon/io/event/timers.h"
#include "daemon/remote/lifecycle/stopping.h"
#include "daemon/server/support/log.h"

#include <phalanstery/inspect.h>

static uint64_t check_interval(const struct remote *remote)
{
    return remote->timeouts->grace / GRACE_CHECKS + 1;
}

static uint64_t check_stopped(struct timer *timer)
{
    struct remote *remote = timer->context;
    struct outcome *outcome = timer->outcome;
    char why[LIMIT_MESSAGE / 2];
    if (job_phase(job_of(outcome)) != PHL_STOPPING)
        return 0;
    if (stop_status_of(job_of(outcome)) == STOP_NEEDS_WORKER || ++timer->count < GRACE_CHECKS)
        return check_interval(remote);
    log_about(
        LOG_WARNING, &(struct log_subject){outcome->id, outcome->kernel, NULL}, "%s",
        stop_status_describe_overdue(why, outcome->kernel, outcome->id, remote->timeouts->grace));
    return 0;
}

/*
 * Begins the job's grace period. Returns whether this module has to watch it, which is not so if it
 * had begun already or the job is in a host.
 */
static bool begins_here(struct job *job)
{
    return outcome_begin_grace(&job->outcome) && !stopping_add_job(job);
}

static uint64_t begin_after_timeout(struct timer *timer)
{
    timer->expired = check_stopped;
    return begins_here(job_of(timer->outcome)) ? check_interval(timer->context) : 0;
}

/* The timeout of a large user's job, on its way to that user's thread. It has a reference. */
struct timeout {
    struct work work;
    struct remote *remote;
    struct outcome *job;
};

static void time_out_offloaded(struct work *work)
{
    g_autofree struct timeout *timeout = container_of(work, struct timeout, work);
    struct outcome *job = timeout->job;
    job_time_out(job_of(job));
    if (!timer_start(timeout->remote->loop,
                     &(struct timer){job, 0, begin_after_timeout, timeout->remote, 0}))
        log_warning("there is no memory to watch whether a job stops after its timeout");
    outcome_unref(job);
}

static uint64_t timed_out(struct timer *timer)
{
    struct remote *remote = timer->context;
    if (offload_is_needed(timer->outcome->uid)) {
        struct timeout *timeout = g_new(struct timeout, 1);
        *timeout =
            (struct timeout){{.run = time_out_offloaded}, remote, outcome_ref(timer->outcome)};
        offload(timer->outcome->uid, &timeout->work);
        return 0;
    }
    job_time_out(job_of(timer->outcome));
    executor_let_run(remote->executor);
    return begin_after_timeout(timer);
}

bool grace_after_timeout(struct remote *remote, struct outcome *job, uint64_t nanoseconds)
{
    return timer_start(remote->loop, &(struct timer){job, nanoseconds, timed_out, remote, 0});
}

bool grace_begin(struct remote *remote, struct job *job)
{
    if (!begins_here(job))
        return true;
    return timer_start(remote->loop, &(struct timer){&job->outcome, check_interval(remote),
                                                     check_stopped, remote, 0});
}
