/*
 * A slip is a kernel's write to where it has no right: through a read, or past the end of a value
 * or of its state block. These find slips, and the damage that they did, and put them into words.
 *
 * A writer sets the trailer of its value (red_zones.h) when it first takes the pointer. So a broken
 * one is its own doing, whatever the writers before it did.
 */
#pragma once

#include "daemon/core/job.h"

/*
 * Each fails the job if it finds something, in place of any failure that the kernel chose, and then
 * returns false. The job's owner calls them.
 */

/* All that the job holds. */
bool slip_check_buffers(struct job *job);

/* One of a job that has buffers, before its contents change or are lent. Any index will do. */
bool slip_check_buffer(struct job *job, size_t index);

/* For a state block whose canary is broken. In a host it aborts if the overrun may be longer. */
void slip_past_state(struct job *job);

static inline bool slip_check_state(struct job *job)
{
    if (likely(!job_state(job) || job_state_is_intact(job)))
        return true;
    slip_past_state(job);
    return false;
}

/* Whether one of those has failed the job. */
static inline bool slip_was_found(const struct job *job)
{
    return job->fault && job->fault->is_slip;
}

/*
 * For a signal handler, on the thread that crashed. If the job that it is stepping, or an ancestor,
 * has slipped, this writes a clause such as "it ran past the end of its state block", cut to `size`
 * bytes with its terminator, and returns true. `fault_address` may be NULL.
 */
bool slip_describe(const void *fault_address, char *text, size_t size);
