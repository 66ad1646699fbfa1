/*
 * Bulk work (offload.h) for the daemon's own kernels, whose steps must be short.
 *
 * While a bulk thread has the work, it alone uses the job's state block and the contents of its
 * buffers. The job waits for a signal that no cancel takes back, so it neither steps nor ends.
 */
#pragma once

#include "daemon/base/offload.h"
#include "daemon/runtime/job/job.h"

/*
 * The slow path of bulk_do(). Returns false if the caller must do the work itself, as it must in a
 * host, and under the debug scheduler so that the order of steps repeats.
 */
bool bulk_start(struct job *job, size_t size, void (*work)(struct job *job));

/*
 * Does `work` on `size` bytes, in a step. Returns true if the work is done. Otherwise it has gone
 * to a bulk thread, and the step must return PHL_WAIT. By the next step the work is done, unless
 * the job was stopping before it began.
 */
static inline bool bulk_do(struct job *job, size_t size, void (*work)(struct job *job))
{
    if (unlikely(size >= BULK_BYTES) && bulk_start(job, size, work))
        return false;
    work(job);
    return true;
}
