#include "daemon/runtime/job/timing.h"

#include "daemon/base/clock.h"
#include "daemon/runtime/job/import.h"
#include "daemon/runtime/job/metadata.h"
#include "daemon/runtime/job/worker.h"

/* Locks and returns the job's metadata, or returns NULL if the job keeps no times. */
static struct metadata *lock_times(struct job *job)
{
    struct metadata *metadata = atomic_load_explicit(&job->metadata, memory_order_acquire);
    if (!(job->flags & JOB_KEEPS_TIMES))
        return NULL;
    lock_take(&metadata->lock);
    return metadata;
}

void timing_note_start(struct job *job, uint64_t when)
{
    struct metadata *metadata = lock_times(job);
    if (!metadata)
        return;
    if (!metadata->times.started)
        metadata->times.started = when;
    lock_drop(&metadata->lock);
}

void timing_note_step(struct job *job, uint64_t duration)
{
    struct metadata *metadata = lock_times(job);
    if (!metadata)
        return;
    metadata->times.run_time += duration;
    metadata->times.steps++;
    lock_drop(&metadata->lock);
}

COLD_PATH void timing_step_begins(struct job *job)
{
    if (job->flags & JOB_KEEPS_TIMES)
        timing_note_start(job, clock_ns(CLOCK_REALTIME));
}

COLD_PATH void timing_step_ended(struct job *job, uint64_t start, uint64_t duration)
{
    trace_ring_append(&this_worker.trace,
                      (struct trace_entry){job, start, duration, this_worker.index, false});
    if (!job_is_imported(job))
        timing_note_step(job, duration);
    else if (job->flags & JOB_KEEPS_TIMES)
        import_of(job)->ops->step_ended(job, duration);
}

COLD_PATH void timing_job_ends(struct job *job)
{
    if (job_is_imported(job))
        return;
    trace_ring_append(&this_worker.trace, (struct trace_entry){.job = job, .is_end = true});
    struct metadata *metadata = lock_times(job);
    if (!metadata)
        return;
    metadata->times.ended = clock_ns(CLOCK_REALTIME);
    lock_drop(&metadata->lock);
}
