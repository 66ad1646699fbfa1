/* A job's life on the workers: starting, stepping, waiting and ending. */
#include "daemon/core/run.h"

#include "daemon/core/clock.h"
#include "daemon/core/family.h"
#include "daemon/core/gate.h"
#include "daemon/core/notes.h"
#include "daemon/core/pause.h"
#include "daemon/core/timing.h"
#include "daemon/core/worker.h"

#include <errno.h>

COLD_PATH phl_step job_fail(struct job *job, struct fault *fault)
{
    if (fault_beats(fault, job->fault)) {
        struct fault *weaker = job->fault;
        job->fault = fault;
        fault = weaker;
    }
    fault_unref(fault);
    return PHL_ERROR;
}

COLD_PATH static phl_step fail_with(struct job *job, int code, const char *why)
{
    return job_fail(job, outcome_error(&job->outcome, code, "%s", why));
}

phl_step job_await_children(struct job *job)
{
    job->wait = WAIT_CHILDREN;
    return PHL_WAIT;
}

phl_step job_await_outcome(struct job *job, struct outcome *outcome)
{
    struct family *family = family_of(job);
    if (!family)
        return fail_with(job, -ENOMEM, "the daemon is out of memory");
    family->awaited.on = outcome;
    job->wait = WAIT_OUTCOME;
    return PHL_WAIT;
}

static bool waits_for_own_read(struct job *job, const struct buffer *write)
{
    for (const struct buffer *other = job_buffers(job); other < write; other++)
        if (other->state != BUFFER_CLOSED && buffer_overlaps(other, write))
            return true;
    return false;
}

phl_step job_await_buffer(struct job *job, size_t index)
{
    struct buffer *buffer = family_buffer(job, index);
    if (!buffer || buffer->state == BUFFER_CLOSED)
        return fail_with(job, -EBADF, "the kernel waited for a buffer that it does not have");
    if (buffer->behind_read && buffer->state == BUFFER_QUEUED && waits_for_own_read(job, buffer))
        return fail_with(job, -EDEADLK,
                         "the kernel waited for a lazy write before releasing its read");
    struct family *family = family_of(job);
    if (!family)
        return fail_with(job, -ENOMEM, "the daemon is out of memory");
    family->claiming = buffer;
    job->wait = WAIT_BUFFER;
    return PHL_WAIT;
}

int job_release(struct job *job, size_t index)
{
    struct buffer *buffer = family_buffer(job, index);
    if (!buffer || buffer->state == BUFFER_CLOSED)
        return -EBADF;
    /* A kernel that is stopping may have left its work half done. */
    buffer_close(buffer, outcome_state(&job->outcome) == PHL_PENDING ? NULL : job->outcome.fault);
    return 0;
}

static void awaited_stopped(struct work *work)
{
    struct dependency *awaited = container_of(work, struct dependency, waiter.work);
    gate_signal(job_of(awaited->dependent), GATE_SIGNAL, 0);
}

static bool is_in_hand(const struct buffer *buffer)
{
    return buffer->state == BUFFER_HELD || buffer->state == BUFFER_DENIED;
}

OWN_PATH static void arrange_wait(struct job *job)
{
    struct family *family = job_family(job);
    if (job->wait == WAIT_OUTCOME) {
        struct dependency *awaited = &family->awaited;
        awaited->dependent = &job->outcome;
        awaited->waiter = (struct waiter){.work.run = awaited_stopped, .until_stopped = true};
        family_excuse(family, awaited->on);
        if (outcome_subscribe(awaited->on, &awaited->waiter))
            job->owed += GATE_SIGNAL;
    } else if (job->wait == WAIT_BUFFER) {
        if (family->claiming->state == BUFFER_CLOSED || is_in_hand(family->claiming))
            job->wait = WAIT_NOTHING;
        else
            job->owed += buffer_claim(family->claiming) * GATE_SIGNAL;
    }
}

/* Takes back the signals that have not been sent. Those on their way must still be waited for. */
COLD_PATH static void withdraw(struct job *job)
{
    struct family *family = job_family(job);
    size_t count = 0;
    if (job->stage == JOB_NEW) {
        for (size_t i = 0; i < job->access_count; i++)
            count += buffer_withdraw(&job_buffers(job)[i]);
        for (size_t i = 0; i < job->after_count; i++) {
            struct dependency *dependency = &job_dependencies(job)[i];
            count += dependency->on && outcome_unsubscribe(dependency->on, &dependency->waiter);
        }
    } else if (job->wait == WAIT_OUTCOME) {
        count = outcome_unsubscribe(family->awaited.on, &family->awaited.waiter);
    } else if (job->wait == WAIT_BUFFER) {
        count = buffer_withdraw(family->claiming);
    }
    if (count > 0)
        job->wait = WAIT_NOTHING;
    job->owed -= (count + pause_withdraw(job)) * GATE_SIGNAL;
}

/* Acts once on an outcome that was settled from outside. Returns true if that parked the job. */
static bool notice_interruption(struct job *job)
{
    if (job->noticed || outcome_state(&job->outcome) == PHL_PENDING)
        return false;
    job->noticed = true;
    withdraw(job);
    family_cancel_now(job);
    defer_run();
    return gate_park(job, false);
}

static bool accept_buffer(struct job *job, struct buffer *buffer)
{
    struct fault *fault = buffer_accept(buffer);
    if (fault)
        job_fail(job, fault);
    return !fault;
}

static bool start(struct job *job)
{
    if (job->noticed)
        return false;
    bool good = true;
    for (size_t i = 0; i < job->access_count; i++)
        if (!(job_buffers(job)[i].mode & PHL_LAZY))
            good &= accept_buffer(job, &job_buffers(job)[i]);
    if (!good)
        return false;

    const struct notes *notes = atomic_load_explicit(&job->notes, memory_order_relaxed);
    struct services *services = notes && notes->timeout ? job->owner->domain->services : NULL;
    if (!outcome_start(&job->outcome))
        return false;
    if (services && services->start_timer(services, &job->outcome, notes->timeout) < 0) {
        fail_with(job, -ENOMEM, "the daemon has no memory for the job's timer");
        return false;
    }
    return true;
}

static phl_step call_kernel(struct job *job)
{
    const struct kernel *kernel = job->kernel;
    step_begins(job);
    phl_step step = kernel->step ? kernel->step(job) : kernel->def.step(&job->face);
    step_ends(job);
    return step;
}

COLD_PATH static phl_step call_kernel_timed(struct job *job)
{
    timing_step_begins(job);
    uint64_t began = now_ns();
    phl_step step = call_kernel(job);
    timing_step_ended(job, began, now_ns() - began);
    return step;
}

static void note_last_step(struct job *job, phl_step step)
{
    struct outcome *outcome = &job->outcome;
    if (step == PHL_DONE || (step == PHL_ERROR && job->fault))
        return;
    if (step == PHL_CANCELED)
        job_fail(job, outcome_cancellation(outcome, "the kernel canceled its job"));
    else if (step < 0)
        job_fail(job, outcome_error(outcome, step, "the kernel returned the error %d", step));
    else if (step == PHL_WAIT)
        fail_with(job, -EINVAL, "the kernel returned PHL_WAIT without saying for what");
    else
        job_fail(job, outcome_error(outcome, -EINVAL,
                                    "the kernel returned %d, and not PHL_DONE or another phl_step",
                                    step));
}

static void note_going_on(struct job *job)
{
    if (atomic_load_explicit(&job->noticed, memory_order_relaxed))
        atomic_store_explicit(&job->lingers, true, memory_order_relaxed);
}

bool job_stepped(struct job *job, phl_step step)
{
    if (step == PHL_WAIT && job->wait != WAIT_NOTHING) {
        note_going_on(job);
        if (job->wait != WAIT_CHILDREN)
            arrange_wait(job);
        if (!gate_park(job, job->wait == WAIT_CHILDREN))
            job_schedule(job);
        return true;
    }
    if (step == PHL_YIELD) {
        note_going_on(job);
        job->wait = WAIT_NOTHING;
        job_schedule_as(job, READY_YIELDED);
        return true;
    }
    note_last_step(job, step);
    job->stage = JOB_ENDING;
    job->wait = WAIT_NOTHING;
    return false;
}

/* Returns true if the job is no longer this thread's. */
static bool step(struct job *job)
{
    bool denied = job->wait == WAIT_BUFFER && !accept_buffer(job, job_family(job)->claiming);
    job->wait = WAIT_NOTHING;
    if (denied)
        return false;
    if (!job->kernel->remote)
        return job_stepped(job, job_is_timed(job) ? call_kernel_timed(job) : call_kernel(job));
    job->kernel->remote->step(job);
    return true;
}

/* Returns false if something else had settled the outcome. */
static bool settle(struct job *job, struct family *family)
{
    struct fault *fault = job->fault;
    if (!fault)
        return outcome_finish(&job->outcome, family ? family_first_error(family) : NULL, NULL, 0);
    bool settled = outcome_finish(&job->outcome, fault, NULL, 0);
    if (!settled && (outcome_word(&job->outcome) & OUTCOME_STARTED) && fault->state == PHL_ERROR &&
        fault->origin == job->outcome.id)
        job->owner->domain->services->late_error(job->owner->domain->services, fault);
    fault_unref(fault);
    job->fault = NULL;
    return settled;
}

static void end(struct job *job)
{
    const struct kernel *kernel = job->kernel;
    if (kernel->cleanup && (outcome_word(&job->outcome) & OUTCOME_STARTED)) {
        worker_enters_kernel(job);
        kernel->cleanup(job);
        worker_leaves_kernel();
    }
    if (job_is_timed(job))
        timing_job_ends(job);
    if (job->place.counted)
        job->owner->domain->services->unplace(job->owner->domain->services, job->place);
    struct family *family = job_family(job);
    quota_give(&job->owner->domain->quota); /* before anyone can hear that there is room */
    bool settled = settle(job, family);
    for (size_t i = 0; i < job->access_count; i++)
        buffer_close(&job_buffers(job)[i], job->outcome.fault);
    for (size_t i = 0; i < job->after_count; i++)
        outcome_unref(job_dependencies(job)[i].on);
    if (family)
        family_end(family, !settled);
    if (kernel->dispose)
        kernel->dispose(job);
    if (job->apart)
        job_free_body(job);

    /* Tickets that retire in their turn behind this job's do so before its parent hears. */
    defer_run();
    if (job->parent)
        retire_child(job);
    else
        worker_job_ended(job);
}

/* Returns true if the job is parked. An interruption only cancels the children that it waits for.
 */
static bool outlast_children(struct job *job)
{
    while (job_family(job) && !gate_is_clear(job)) {
        if (notice_interruption(job) || gate_park(job, true))
            return true;
    }
    return false;
}

void job_end(struct job *job)
{
    const struct remote *remote = job->kernel->remote;
    job->stage = JOB_ENDING;
    if (!outlast_children(job) && !(remote && remote->clean_up(job)))
        end(job);
}

/* Returns true if the job is no longer this thread's. */
OWN_PATH static bool divert(struct job *job)
{
    const struct remote *remote = job->kernel->remote;
    if (remote && !(job->stage == JOB_NEW && job->noticed))
        return !remote->admit(job);
    return this_worker.batch && !this_worker.batch->run(this_worker.batch, job);
}

HOT_PATH OWN_PATH void job_run_in_full(struct job *job)
{
    worker_job_begins(job);
    if (notice_interruption(job) || (pause_is_on() && pause_hold(job)) ||
        ((job->kernel->remote || this_worker.batch) && divert(job)))
        return;
    if (job->stage == JOB_NEW)
        job->stage = start(job) ? JOB_STEPPING : JOB_ENDING;
    if (job->stage != JOB_STEPPING || !step(job))
        job_end(job);
}

COLD_PATH void job_abort(struct job *job, struct fault *fault)
{
    if (outcome_fail(&job->outcome, fault) == PHL_AFTER_END && gate_seize(job)) {
        job->noticed = false;
        job_schedule(job);
    }
}
