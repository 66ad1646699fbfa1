/*
 * Bulk work (offload.h) for the daemon's own kernels, whose steps must be short.
 *
 * While a bulk thread has the work, it alone uses the job's state block and the contents of its
 * buffers. The job waits for a signal that no cancel takes back, so it neither steps nor ends.
 */
#pragma once

#include "daemon/base/offload.h"
#include "daemon/runtime/job/job.h"

/* False if the caller must do the work itself. */
bool bulk_start(struct job *job, size_t size, void (*work)(struct job *job));

/*
 * In a step. Does work on `size` bytes at once and returns true, or else the step is to return
 * PHL_WAIT. By the next step the work is done, unless the job was stopping before it began.
 */
static inline bool bulk_do(struct job *job, size_t size, void (*work)(struct job *job))
{
    if (unlikely(size >= BULK_BYTES) && bulk_start(job, size, work))
        return false;
    work(job);
    return true;
}
