/*
 * A violation is a kernel's write to where it has no right: through a read, or past the end of a
 * value or of its state block. These find violations, and the damage that they did, and put them
 * into words.
 *
 * A writer sets the trailer of its value (red_zones.h) when it first takes the pointer. So a broken
 * one is its own doing, whatever the writers before it did.
 */
#pragma once

#include "daemon/runtime/job/job.h"

/*
 * Each fails the job if it finds something, in place of any failure that the kernel chose, and then
 * returns false. The job's owner calls them.
 */

/* All that the job holds. */
bool job_check_buffers(struct job *job);

/* One of a job that has buffers, before its contents change or are lent. Any index will do. */
bool job_check_buffer(struct job *job, size_t index);

/* For a state block whose canary is broken. In a host it aborts if the overrun may be longer. */
void job_fail_for_state_overrun(struct job *job);

static inline bool job_check_state(struct job *job)
{
    if (likely(!job_state_block(job) || job_state_is_intact(job)))
        return true;
    job_fail_for_state_overrun(job);
    return false;
}

/* Whether one of those has failed the job. */
static inline bool job_has_violation(const struct job *job)
{
    return job->error && job->error->is_violation;
}

/*
 * For a signal handler, on the thread that crashed. If the job that it is stepping, or an ancestor,
 * has slipped, this writes a clause such as "it ran past the end of its state block", cut to `size`
 * bytes with its terminator, and returns true. `crash_address` may be NULL.
 */
bool violation_describe(const void *crash_address, char *text, size_t size);
