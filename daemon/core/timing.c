#include "daemon/core/timing.h"

#include "daemon/core/clock.h"
#include "daemon/core/import.h"
#include "daemon/core/notes.h"

/* The job's course, under the lock of its notes, or NULL if it keeps none. */
static struct notes *lock_course(struct job *job)
{
    struct notes *notes = atomic_load_explicit(&job->notes, memory_order_acquire);
    if (!(job->flags & JOB_KEEPS_TIMES))
        return NULL;
    lock_take(&notes->lock);
    return notes;
}

void timing_note_start(struct job *job, uint64_t when)
{
    struct notes *notes = lock_course(job);
    if (!notes)
        return;
    if (!notes->course.started)
        notes->course.started = when;
    lock_drop(&notes->lock);
}

void timing_note_step(struct job *job, uint64_t duration)
{
    struct notes *notes = lock_course(job);
    if (!notes)
        return;
    notes->course.run_time += duration;
    notes->course.steps++;
    lock_drop(&notes->lock);
}

COLD_PATH void timing_step_begins(struct job *job)
{
    if (job->flags & JOB_KEEPS_TIMES)
        timing_note_start(job, clock_ns(CLOCK_REALTIME));
}

COLD_PATH void timing_step_ended(struct job *job, uint64_t start, uint64_t duration)
{
    trace_step(job, start, duration);
    if (!job_is_imported(job))
        timing_note_step(job, duration);
    else if (job->flags & JOB_KEEPS_TIMES)
        import_of(job)->ops->step_ended(job, duration);
}

COLD_PATH void timing_job_ends(struct job *job)
{
    if (job_is_imported(job))
        return;
    trace_end(job);
    struct notes *notes = lock_course(job);
    if (!notes)
        return;
    notes->course.ended = clock_ns(CLOCK_REALTIME);
    lock_drop(&notes->lock);
}
