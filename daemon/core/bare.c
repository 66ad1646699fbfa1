/*
 * What run.c comes to for a bare job (job.h) when nothing is in its way. A child starts, joins its
 * children and ends as done. A client's job takes up sound buffers and is done in one step.
 * Anything else goes over to run.c at the point where it happens.
 */
#include "daemon/core/family.h"
#include "daemon/core/pause.h"
#include "daemon/core/run.h"

static bool is_undisturbed(const struct job *job)
{
    const struct owner *tallied = this_worker.tally.owner;
    return !pause_is_on() && !trace_is_running() && !this_worker.batch &&
           (likely(!tallied) || tallied == job->owner);
}

static phl_step call_kernel(struct job *job)
{
    step_begins(job);
    phl_step step = job->kernel->def.step(&job->face);
    step_ends(job);
    return step;
}

static bool is_done(const struct job *job, phl_step step)
{
    return step == PHL_DONE && !job->fault && !job->wait && !trace_is_running();
}

OWN_PATH static void go_on_in_full(struct job *job, phl_step step)
{
    if (!job_stepped(job, step))
        job_end(job);
}

/* Children */

static bool ready_child(struct job *job)
{
    if (job->stage == JOB_NEW) {
        if (unlikely(!outcome_swap(&job->outcome, 0, OUTCOME_STARTED)))
            return false;
        job->stage = JOB_STEPPING;
    } else if (unlikely(job->wait != WAIT_CHILDREN ||
                        outcome_state(&job->outcome) != PHL_PENDING)) {
        return false;
    }
    job->wait = WAIT_NOTHING;
    return true;
}

static void end_child(struct job *job, struct family *family)
{
    job->stage = JOB_ENDING;
    quota_give(&job->owner->domain->quota);
    struct fault *fault = family ? family_first_error(family) : NULL;
    bool settled = outcome_finish(&job->outcome, fault, NULL, 0);
    if (family)
        family_end(family, !settled);
    defer_run();
    retire_child(job);
}

static void step_child(struct job *job)
{
    phl_step step = call_kernel(job);
    struct family *family = job_family(job);
    if (step == PHL_WAIT && job->wait == WAIT_CHILDREN) {
        if (!gate_park(job, true))
            job_schedule(job);
    } else if (likely(is_done(job, step) && (!family || gate_is_clear(job)))) {
        end_child(job, family);
    } else {
        go_on_in_full(job, step);
    }
}

/*
 * Clients' jobs. What they touch is often in another core's cache, and fetching it takes longer
 * than all the rest. So lines are asked for together, ahead of their use.
 */

static bool start(struct job *job, struct buffer *first, const struct buffer *end)
{
    /* A cancel wakes a job before its turn, while others still write to its values. */
    if (unlikely(outcome_state(&job->outcome) != PHL_PENDING))
        return false;
    for (const struct buffer *buffer = first; buffer < end; buffer++) {
        if (unlikely(!buffer_is_sound(buffer)))
            return false;
        if (buffer->mode == PHL_READ)
            __builtin_prefetch(value_address(buffer->value));
        else
            prefetch_to_write(value_address(buffer->value));
    }
    if (unlikely(!outcome_start(&job->outcome)))
        return false;
    for (struct buffer *buffer = first; buffer < end; buffer++)
        buffer->state = BUFFER_HELD;
    job->stage = JOB_STEPPING;
    return true;
}

static void prefetch_successors(const struct buffer *first, const struct buffer *end)
{
    for (const struct buffer *buffer = first; buffer < end; buffer++)
        prefetch_to_write(buffer->ticket.queue);
    for (const struct buffer *buffer = first; buffer < end; buffer++)
        if (likely(buffer->state == BUFFER_HELD))
            ticket_prefetch(queue_first(buffer->ticket.queue));
}

HOT_PATH OWN_PATH static void run_for_client(struct job *job)
{
    prefetch_lines(job, job->grains);
    struct buffer *first = job_buffers(job), *end = first + job->access_count;
    if (unlikely(job->stage != JOB_NEW || !start(job, first, end))) {
        job_run_in_full(job);
        return;
    }
    phl_step step = call_kernel(job);
    if (unlikely(!is_done(job, step) || job_family(job))) {
        go_on_in_full(job, step);
        return;
    }
    job->stage = JOB_ENDING;
    if (end - first > 1)
        prefetch_successors(first, end);
    quota_give(&job->owner->domain->quota);
    outcome_finish(&job->outcome, NULL, NULL, 0);
    for (struct buffer *buffer = first; buffer < end; buffer++)
        buffer_close(buffer, job->outcome.fault);
    defer_run();
    worker_job_ended(job);
}

HOT_PATH void job_run(struct job *job)
{
    bool bare = likely(job->bare && is_undisturbed(job));
    if (bare && !job->parent)
        run_for_client(job);
    else if (bare && ready_child(job))
        step_child(job);
    else
        job_run_in_full(job);
}
