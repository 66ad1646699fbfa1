/*
 * Priority inheritance: a job gets the priority of the most urgent job that waits for it, however
 * indirectly, and passes that on to its descendants.
 *
 * Nothing on a job's path keeps the links that this needs: a queue does not even know its readers.
 * So it reads them as a listing does (inspect/links.h), while the workers go on. A job that changes
 * meanwhile may be missed, which costs only time.
 */
#pragma once

#include "daemon/runtime/job/job.h"

struct priority_pass {
    uint32_t uid;
    struct job *raised; /* or NULL: a job whose priority the caller has just raised */

    /* For each job that it has raised, once all are. False has it reordered in its scheduler. */
    bool (*pass_on)(struct job *job);

    bool found_priorities; /* an unfinished job could yet lend or inherit one */
};

/* The caller holds no lock. It takes about as long as a walk over all outcomes. */
void priority_propagate(struct priority_pass *pass);

/* Whether a job can make another inherit, or inherit from one of normal priority. */
static inline bool priority_may_propagate(const struct job *job)
{
    int8_t priority = task_priority(&job->task);
    return priority == PHL_PRIORITY_LOW ||
           (priority == PHL_PRIORITY_HIGH && (job->access_count || job->after_count));
}
