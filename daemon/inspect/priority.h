/*
 * Priority inheritance: a job is raised to the highest priority of the jobs that wait for it,
 * however indirectly, and its descendants are raised with it. This is one pass over a user's
 * outcomes. The server decides when to run it.
 *
 * The pass needs to know a queue's readers, and keeping them would cost every job. So it reads the
 * links as a listing does (links.h), while the workers go on. A job that changes meanwhile may be
 * missed, which costs only time.
 */
#pragma once

#include "daemon/runtime/job/job.h"

struct priority_pass {
    uint32_t uid;
    struct job *raised; /* or NULL: a job whose priority the caller has just raised */

    /*
     * Called for each raised job, once all are raised, to tell the host that has it. If this is
     * NULL or returns false, the job is requeued in its executor.
     */
    bool (*pass_on)(struct job *job);

    bool found_priorities; /* set if priority_may_propagate() holds for an unfinished job */
};

/* Runs a pass, which takes about as long as a walk over all outcomes. The caller holds no lock. */
void priority_propagate(struct priority_pass *pass);

/* Whether a job can raise one of normal priority, or be raised by one. */
static inline bool priority_may_propagate(const struct job *job)
{
    int8_t priority = task_priority(&job->task);
    return priority == PHL_PRIORITY_LOW ||
           (priority == PHL_PRIORITY_HIGH && (job->access_count || job->after_count));
}
