/* A job's life on the workers: starting, stepping, waiting and ending. */

#include "daemon/core/archive.h"
#include "daemon/core/clock.h"
#include "daemon/core/family.h"
#include "daemon/core/gate.h"
#include "daemon/core/import.h"
#include "daemon/core/inbox.h"
#include "daemon/core/notes.h"
#include "daemon/core/pause.h"
#include "daemon/core/slip.h"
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
    /* What others will read may have been worked out from any of the job's values. */
    slip_check_state(job);
    if (index < job->access_count && buffer_right(buffer) != PHL_READ)
        slip_check_buffers(job);
    else
        slip_check_buffer(job, index);
    if (job_is_imported(job) && index < job->access_count)
        import_of(job)->ops->release(job, index);
    /* A kernel that is stopping may have left its work half done. */
    if (outcome_state(&job->outcome) != PHL_PENDING)
        buffer_close(buffer, job->outcome.fault);
    else
        buffer_close(buffer, slip_was_found(job) ? job->fault : NULL);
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

static void claim(struct job *job, struct buffer *buffer)
{
    if (job_is_imported(job) && buffer->state == BUFFER_QUEUED)
        import_of(job)->ops->claim(job, (size_t)(buffer - job_buffers(job)));
    job->owed += buffer_claim(buffer) * GATE_SIGNAL;
}

OWN_PATH static void arrange_wait(struct job *job)
{
    struct family *family = job_family(job);
    if (job->wait == WAIT_OUTCOME) {
        struct dependency *awaited = &family->awaited;
        awaited->dependent = &job->outcome;
        awaited->waiter = (struct waiter){.work.run = awaited_stopped, .until_stopped = true};
        if (outcome_subscribe(awaited->on, &awaited->waiter))
            job->owed += GATE_SIGNAL;
    } else if (job->wait == WAIT_BUFFER) {
        if (family->claiming->state == BUFFER_CLOSED || is_in_hand(family->claiming))
            job->wait = WAIT_NOTHING;
        else
            claim(job, family->claiming);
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
COLD_PATH static bool act_on_interruption(struct job *job)
{
    job->noticed = true;
    withdraw(job);
    family_cancel_now(job);
    defer_run();
    return gate_park(job, false);
}

static bool notice_interruption(struct job *job)
{
    return unlikely(outcome_state(&job->outcome) != PHL_PENDING) && !job->noticed &&
           act_on_interruption(job);
}

OWN_PATH static bool accept_buffer(struct job *job, struct buffer *buffer)
{
    struct fault *fault = buffer_accept(buffer);
    if (fault)
        job_fail(job, fault);
    return !fault;
}

/*
 * Takes up the buffers that are not lazy. Their data is often in another core's cache, and fetching
 * it takes longer than all the rest, so it is asked for here.
 */
static bool accept_buffers(struct job *job, bool fetches_data)
{
    bool good = true;
    for (struct buffer *buffer = job_buffers(job), *end = buffer + job->access_count; buffer < end;
         buffer++) {
        if (!fetches_data && buffer->state != BUFFER_QUEUED)
            continue;
        if (unlikely(!buffer_is_sound(buffer))) {
            if (!(buffer->mode & PHL_LAZY))
                good &= accept_buffer(job, buffer);
            continue;
        }
        buffer->state = BUFFER_HELD;
        if (fetches_data && buffer->mode == PHL_READ)
            __builtin_prefetch(value_address(buffer->value));
        else if (fetches_data)
            prefetch_to_write(value_address(buffer->value));
    }
    return good;
}

COLD_PATH static bool start_timer(struct job *job, uint64_t timeout)
{
    struct services *services = job->task.owner->domain->services;
    if (services->start_timer(services, &job->outcome, timeout) == 0)
        return true;
    fail_with(job, -ENOMEM, "the daemon has no memory for the job's timer");
    return false;
}

static bool start(struct job *job)
{
    if (unlikely(job->noticed) || ((job->extras & JOB_HAS_LINKS) && !accept_buffers(job, true)) ||
        unlikely(!outcome_start(&job->outcome)))
        return false;
    const struct notes *notes = atomic_load_explicit(&job->notes, memory_order_relaxed);
    return likely(!notes) || !notes->timeout || start_timer(job, notes->timeout);
}

static phl_step call_kernel(struct job *job)
{
    const struct kernel *kernel = job->kernel;
    atomic_store_explicit(&job->running, true, memory_order_relaxed);
    worker_enters_kernel(job);
    phl_step step = unlikely(kernel->step) ? kernel->step(job) : kernel->def.step(&job->face);
    if (!slip_check_state(job))
        step = PHL_ERROR;
    inbox_check();
    worker_leaves_kernel();
    atomic_store_explicit(&job->running, false, memory_order_relaxed);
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

COLD_PATH static void note_failure(struct job *job, phl_step step)
{
    struct outcome *outcome = &job->outcome;
    if (step == PHL_ERROR && job->fault)
        return;
    if (step == PHL_CANCELED)
        job_fail(job, outcome_cancellation(outcome, job_as_canceler(job),
                                           "the kernel canceled its job"));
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

/* Returns true if the job has more to run, and is no longer this thread's. */
static bool stepped(struct job *job, phl_step step)
{
    if (step == PHL_WAIT && job->wait != WAIT_NOTHING) {
        note_going_on(job);
        if (job->wait != WAIT_CHILDREN)
            arrange_wait(job);
        if (!gate_park(job, job->wait == WAIT_CHILDREN))
            job_schedule(job);
        return true;
    }
    if (unlikely(step == PHL_YIELD)) {
        note_going_on(job);
        job->wait = WAIT_NOTHING;
        job_schedule_as(job, READY_YIELDED);
        return true;
    }
    if (unlikely(step != PHL_DONE))
        note_failure(job, step);
    job->wait = WAIT_NOTHING;
    return false;
}

/* Returns true if the job is no longer this thread's. */
static bool step(struct job *job)
{
    bool denied =
        unlikely(job->wait == WAIT_BUFFER) && !accept_buffer(job, job_family(job)->claiming);
    job->wait = WAIT_NOTHING;
    return !denied &&
           stepped(job, unlikely(job_is_timed(job)) ? call_kernel_timed(job) : call_kernel(job));
}

/* How a job with a fault of its own, or one from its members, ends. */
static struct fault *worse_fault(const struct family *family, struct fault *own,
                                 struct fault *of_member)
{
    bool is_replaced = of_member && (fault_beats(of_member, own) || family_asked_for(family, own));
    return is_replaced ? of_member : own;
}

/* Both return false if something else had settled the outcome. */
COLD_PATH static bool settle_as_failed(struct job *job, const struct family *family,
                                       struct fault *of_member)
{
    struct fault *fault = worse_fault(family, job->fault, of_member);
    bool settled = outcome_finish(&job->outcome, fault, NULL, 0);
    if (!settled && (outcome_word(&job->outcome) & OUTCOME_STARTED) && fault->state == PHL_ERROR &&
        (fault->origin == job->outcome.id || fault == of_member))
        job->task.owner->domain->services->late_error(job->task.owner->domain->services, fault);
    fault_unref(job->fault);
    job->fault = NULL;
    return settled;
}

static bool settle(struct job *job, struct family *family)
{
    struct fault *of_member = family ? family_first_fault(family) : NULL;
    if (unlikely(job->fault || of_member))
        return settle_as_failed(job, family, of_member);
    return outcome_finish(&job->outcome, NULL, NULL, 0);
}

OWN_PATH static void clean_up(struct job *job)
{
    if (outcome_word(&job->outcome) & OUTCOME_STARTED) {
        if (job_family(job))
            family_excuse_pending(job_family(job));
        worker_enters_kernel(job);
        job->kernel->cleanup(job);
        slip_check_state(job);
        worker_leaves_kernel();
    }
}

static void prefetch_successors(const struct buffer *first, const struct buffer *end)
{
    for (const struct buffer *buffer = first; buffer < end; buffer++)
        prefetch_to_write(buffer->ticket.queue);
    for (const struct buffer *buffer = first; buffer < end; buffer++)
        if (likely(buffer->state == BUFFER_HELD))
            ticket_prefetch(queue_first(buffer->ticket.queue));
}

/* The child's last act. */
static void retire_child(struct job *job)
{
    struct job *parent = job->parent;
    if (unlikely(job->outcome.fault))
        archive_retired_child(job);
    atomic_store_explicit(&job->outcome.retired, true, memory_order_release);
    gate_signal(parent, GATE_CHILD, 0);
}

static void do_duties_before_end(struct job *job)
{
    struct services *services = job->task.owner->domain->services;
    if (unlikely(job->kernel->cleanup))
        clean_up(job);
    /* One that ran in a host ahead of its turn meets its epochs only now. */
    if (job->kernel->remote && (outcome_word(&job->outcome) & OUTCOME_STARTED))
        accept_buffers(job, false);
    if (unlikely(job->task.place.counted))
        services->unplace(services, job->task.place);
}

static void let_go_of_links(struct job *job)
{
    if (unlikely(job_is_imported(job)))
        import_of(job)->ops->closing(job);
    for (struct buffer *buffer = job_buffers(job), *end = buffer + job->access_count; buffer < end;
         buffer++)
        buffer_close(buffer, job->outcome.fault);
    for (size_t i = 0; unlikely(i < job->after_count); i++)
        outcome_unref(job_dependencies(job)[i].on);
}

static void do_duties_after_end(struct job *job)
{
    if (unlikely(job->kernel->dispose))
        job->kernel->dispose(job);
    if (unlikely(job->apart) && !job_is_imported(job))
        job_free_body(job);
}

/* A host checks for a job that ran there, so the daemon leaves the data in that core's cache. */
static void check_for_slips(struct job *job)
{
    const struct family *family = job_family(job);
    bool holds_data = (job->extras & JOB_HAS_LINKS) ||
                      (job_is_imported(job) && import_of(job)->view_count > 0) ||
                      (family && unlikely(family->created_count > 0));
    if (holds_data && !job->kernel->remote && (outcome_word(&job->outcome) & OUTCOME_STARTED))
        slip_check_buffers(job);
}

static void end(struct job *job)
{
    if (job->extras & JOB_HAS_DUTIES)
        do_duties_before_end(job);
    else if (job->access_count > 1)
        prefetch_successors(job_buffers(job), job_buffers(job) + job->access_count);
    check_for_slips(job);
    if (unlikely(job_is_timed(job)))
        timing_job_ends(job);
    uint8_t extras = job->extras;
    if (!(extras & JOB_IMPORTED))
        quota_give(&job->task.owner->domain->quota); /* before anyone can hear that there is room */

    struct family *family = job_family(job);
    bool settled = settle(job, family);
    if (unlikely(job->outcome.fault) && job->parent)
        archive_ended_child(job);
    if (extras & JOB_HAS_LINKS)
        let_go_of_links(job);
    if (family)
        family_end(family, !settled);
    if (extras & JOB_HAS_DUTIES)
        do_duties_after_end(job);

    /* Tickets that retire in their turn behind this job's do so before its parent hears. */
    defer_run();
    if (job->parent)
        retire_child(job);
    else if (extras & JOB_IMPORTED)
        import_of(job)->ops->ended(job);
    else
        worker_job_ended(job);
}

/*
 * Returns true if the job is parked. An interruption only cancels the children that it waits for.
 */
OWN_PATH static bool outlast_children(struct job *job)
{
    while (!gate_is_clear(job)) {
        if (notice_interruption(job) || gate_park(job, true))
            return true;
    }
    return false;
}

HOT_PATH void job_end(struct job *job)
{
    job->stage = JOB_ENDING;
    if (likely(!job_family(job) || gate_is_clear(job)) || !outlast_children(job))
        end(job);
}

HOT_PATH void job_run(struct job *job)
{
    if (job->extras & JOB_HAS_LINKS)
        prefetch_lines(job, job->grains);
    worker_job_begins(job);
    inbox_check();
    if (notice_interruption(job) || (unlikely(pause_is_on()) && pause_hold(job)))
        return;
    if (job->stage == JOB_NEW) {
        if (unlikely(job->kernel->remote) && !job->noticed) {
            if (!accept_buffers(job, true))
                job_end(job);
            else
                job->kernel->remote->start(job);
            return;
        }
        job->stage = start(job) ? JOB_STEPPING : JOB_ENDING;
    }
    if (job->stage != JOB_STEPPING || !step(job))
        job_end(job);
}
