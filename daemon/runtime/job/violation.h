/*
 * A violation is a kernel's write to where it has no right: through a read, or past the end of a
 * value or of its state block. This module finds violations and the damage that they did, by the
 * canaries in red_zones.h, and puts them into words.
 *
 *   when                                     what is checked
 *   a job ends, or releases a write early    the headers of all it holds, the trailers it wrote
 *   a resize, take, lend or other release    that buffer
 *   after each step                          the 16 bytes that follow the state block
 *   a host crashes                           the job that the thread was stepping
 *
 * A writer sets the trailer of its value when it first takes the pointer. So a broken trailer is
 * its own doing, whatever the writers before it did. A fenced job is checked in its host, so
 * forwarding touches no data.
 */
#pragma once

#include "daemon/runtime/job/job.h"

/*
 * If one of these checks finds something, it fails the job in place of any failure that the kernel
 * chose, and returns false. The caller controls the job.
 */

/* Checks all that the job holds. */
bool job_check_buffers(struct job *job);

/*
 * Checks one buffer, before its contents change or are lent. The job must have buffers, and not
 * views. An index that is out of range passes.
 */
bool job_check_buffer(struct job *job, size_t index);

/*
 * Fails a job whose state block has a broken canary. In a host, this aborts if the overrun may have
 * gone beyond the canary.
 */
void job_fail_for_state_overrun(struct job *job);

static inline bool job_check_state_block(struct job *job)
{
    if (likely(!job_state_block(job) || job_state_block_is_intact(job)))
        return true;
    job_fail_for_state_overrun(job);
    return false;
}

/* Whether one of these checks has failed the job itself, which may also pass on a child's error. */
static inline bool job_has_violation(const struct job *job)
{
    return job->error && job->error->is_violation && job->error->origin == job->outcome.id;
}

/*
 * For a signal handler, on the thread that crashed. If the job that it is stepping, or an ancestor,
 * has committed a violation, this writes a clause such as "it ran past the end of its state block",
 * cut to `size` bytes with its terminator, and returns true. `crash_address` may be NULL.
 */
bool violation_describe(const void *crash_address, char *text, size_t size);
