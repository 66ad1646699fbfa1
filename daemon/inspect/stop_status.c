#include "daemon/inspect/stop_status.h"

#include "daemon/base/clock.h"
#include "daemon/runtime/job/metadata.h"
#include "daemon/runtime/job/scope.h"
#include "daemon/runtime/job/wait_count.h"

#include <glib.h>
#include <inttypes.h>
#include <stdio.h>

static void add_if_stopping(struct outcome *member, void *jobs)
{
    if (outcome_is_job(member) &&
        (outcome_word(member) & (OUTCOME_STARTED | OUTCOME_STOPPED)) == OUTCOME_STARTED &&
        outcome_state(member) != PHL_PENDING)
        g_ptr_array_add(jobs, job_of(outcome_ref(member)));
}

enum stop_status stop_status_of(struct job *root)
{
    g_autoptr(GPtrArray) jobs = g_ptr_array_new();
    enum stop_status worst = STOP_NEEDS_WORKER;
    add_if_stopping(&root->outcome, jobs);
    while (jobs->len > 0) {
        struct job *job = g_ptr_array_steal_index(jobs, jobs->len - 1);
        enum stop_status stop_status = worst == STOP_RUNS ? worst : job_stop_status(job);
        worst = MAX(worst, stop_status);
        if (worst != STOP_RUNS)
            scope_visit_members(job, add_if_stopping, jobs);
        outcome_unref(&job->outcome);
    }
    return worst;
}

const char *stop_status_describe_overdue(char why[LIMIT_MESSAGE / 2], const char *kernel,
                                         phl_id job, uint64_t grace)
{
    (void)snprintf(why, LIMIT_MESSAGE / 2,
                   "the kernel %s, job %016" PRIx64
                   ", did not stop within the grace period of %g s",
                   kernel, job, (double)grace / NS_PER_SECOND);
    return why;
}

void job_time_out(struct job *job)
{
    const struct metadata *metadata = atomic_load_explicit(&job->metadata, memory_order_relaxed);
    outcome_fail_with(&job->outcome,
                      outcome_error(&job->outcome, -ETIMEDOUT, "the job timed out after %g s",
                                    (double)metadata->timeout / NS_PER_SECOND));
    defer_run();
}
