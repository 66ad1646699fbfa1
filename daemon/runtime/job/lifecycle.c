/*
 * The state machine of a job. docs/model.md has the same rules in its users' terms.
 *
 *     BUILDING --> QUEUED --> RUNNING --> ENDING --> ENDED
 *                  ^   |      ^    |
 *                  |   v      |    v
 *                FORWARDED   SUSPENDED
 *
 * The picture leaves out the rarer transitions. This table, like `transitions` below, has all:
 *
 *   from       to         when
 *   BUILDING   QUEUED     it is launched
 *   BUILDING   SUSPENDED  a host has imported it, which counts as starting it
 *   QUEUED     RUNNING    its dependencies are done, its tickets are granted, and a worker takes it
 *   QUEUED     ENDING     it is refused or canceled, or a dependency or an epoch has failed it
 *   QUEUED     FORWARDED  its kernel is fenced, and it goes to a host
 *   FORWARDED  QUEUED     the host has not started it, and never will
 *   FORWARDED  ENDING     it has ended in the host, or the host has died
 *   RUNNING    SUSPENDED  the step has yielded, or has asked for a wait
 *   RUNNING    ENDING     the step has returned anything else
 *   SUSPENDED  RUNNING    that wait is over or was interrupted, and a worker takes it
 *   SUSPENDED  ENDING     the epoch of a lazy or lent buffer that it has claimed fails it
 *   ENDING     ENDED      its children have ended, and its cleanup hook has run
 *
 * In QUEUED, SUSPENDED and ENDING a job may be parked, or be with its scheduler (wait_count.h). A
 * record that is built from a summary (archive.h) begins in ENDED.
 *
 * A cancel, a timeout, a refusal or a failed dependency is no transition. It settles the outcome at
 * once, from any thread, cancels the job's children, and *interrupts* its wait. The worker that
 * takes the job next withdraws what it waited for, and cancels any child that has been spawned
 * since. Then:
 *
 * - Before the start, the kernel never runs, and the job goes to ENDING.
 * - After the start, the job is *stopping*: it takes steps until its kernel returns.
 *
 * In both cases its tickets stay in their queues and retire in their turn.
 *
 * When jobs are spread over cores, most of their cost is cache lines that another core wrote last.
 * So a job prefetches its own lines, its data, its queues and the tickets behind it, in groups.
 */

#include "daemon/runtime/job/lifecycle.h"

#include "daemon/base/clock.h"
#include "daemon/base/invariant.h"
#include "daemon/runtime/job/archive.h"
#include "daemon/runtime/job/build.h"
#include "daemon/runtime/job/import.h"
#include "daemon/runtime/job/inbox.h"
#include "daemon/runtime/job/metadata.h"
#include "daemon/runtime/job/scope.h"
#include "daemon/runtime/job/signature.h"
#include "daemon/runtime/job/timing.h"
#include "daemon/runtime/job/violation.h"
#include "daemon/runtime/job/wait_count.h"
#include "daemon/runtime/outcome/composite.h"

#include <phalanstery/inspect.h>

#include <errno.h>

#define TO(state) (1U << (state))

static const unsigned transitions[] = {
    [JOB_BUILDING] = TO(JOB_QUEUED) | TO(JOB_SUSPENDED),
    [JOB_QUEUED] = TO(JOB_RUNNING) | TO(JOB_ENDING) | TO(JOB_FORWARDED),
    [JOB_FORWARDED] = TO(JOB_QUEUED) | TO(JOB_ENDING),
    [JOB_RUNNING] = TO(JOB_SUSPENDED) | TO(JOB_ENDING),
    [JOB_SUSPENDED] = TO(JOB_RUNNING) | TO(JOB_ENDING),
    [JOB_ENDING] = TO(JOB_ENDED),
    [JOB_ENDED] = 0,
};

static void set_state(struct job *job, enum job_state state)
{
    debug_assert(transitions[job_state(job)] & TO(state));
    debug_assert(!job_is_parked(job));
    atomic_store_explicit(&job->state, state, memory_order_relaxed);
}

static bool is_pending(struct job *job)
{
    return outcome_state(&job->outcome) == PHL_PENDING;
}

COLD_PATH static phl_step fail_with(struct job *job, int code, const char *why)
{
    return job_fail(job, outcome_error(&job->outcome, code, "%s", why));
}

/* Launching */

/* A dependency that has failed or was canceled fails the job, unless the job runs anyway. */
static void take_result_of(struct dependency *dependency)
{
    dependency->cause = composite_cause(dependency->on);
    if (dependency->on->error && !dependency->waiter.until_stopped)
        outcome_fail(dependency->dependent, dependency->on->error);
}

static void dependency_ended(struct work *work)
{
    struct dependency *dependency = container_of(work, struct dependency, waiter.work);
    take_result_of(dependency);
    job_signal(job_of(dependency->dependent), ONE_SIGNAL, 0);
}

OWN_PATH static void await_dependencies(struct job *job)
{
    for (size_t i = 0; i < job->after_count && is_pending(job); i++) {
        struct dependency *dependency = &job_dependencies(job)[i];
        dependency->dependent = &job->outcome;
        dependency->waiter.work.run = dependency_ended;
        dependency->waiter.until_stopped = job->flags & PHL_RUN_ANYWAY;
        if (outcome_subscribe(dependency->on, &dependency->waiter))
            job->new_waits += ONE_SIGNAL;
        else
            take_result_of(dependency);
    }
}

void job_enqueue(struct job *job)
{
    debug_assert(job_state(job) == JOB_QUEUED);
    if (!job_park(job, false))
        job_schedule(job);
}

void job_launch(struct job *job)
{
    const struct kernel *kernel = job->kernel;
    set_state(job, JOB_QUEUED);
    if (kernel->declares && is_pending(job))
        kernel_check(job);
    if (unlikely(job->after_count > 0))
        await_dependencies(job);
    if (!kernel->is_plain) {
        job->extras |= JOB_HAS_OPTIONS;
        if (kernel->remote) {
            job->task.placement.scheduler = SCHEDULER_REMOTE;
            job_schedule(job);
            return;
        }
        if ((kernel->def.flags & PHL_BLOCKING) && is_pending(job))
            job->task.placement.scheduler = SCHEDULER_BLOCKING;
    }
    job_enqueue(job);
}

void job_launch_alone(struct job *job, const struct kernel *kernel)
{
    if (likely(kernel->is_plain && kernel_takes(kernel, job->abi.args_size, 0))) {
        set_state(job, JOB_QUEUED);
        job_schedule_as(job, READY_NOW);
    } else {
        job_launch(job);
    }
}

/*
 * Pausing. A paused job is parked as in any other wait, so a cancel works as it always does, and
 * the schedulers know nothing of it.
 */

atomic_bool pause_on;

/* Takes the signal that would end the job's pause. Returns false if there is none to take. */
static bool withdraw_pause(struct job *job)
{
    return atomic_exchange(&job->is_paused, false);
}

/*
 * Parks the job for the pause, unless it is stopping or ending. Returns true if the caller has
 * given up control.
 */
COLD_PATH static bool pause_job(struct job *job)
{
    if (job->ignores_interrupt || job_state(job) == JOB_ENDING)
        return false;
    /* Sequentially consistent: this sees the pause end, or whoever ends it sees the job. */
    atomic_store(&job->is_paused, true);
    if (!atomic_load(&pause_on) && withdraw_pause(job))
        return false;
    job->new_waits += ONE_SIGNAL;
    if (!job_park(job, false)) {
        job_schedule(job);
        defer_run(); /* the scheduler of a fenced job has only put it on the worklist */
    }
    return true;
}

void job_unpause(struct job *job)
{
    if (withdraw_pause(job))
        job_signal(job, ONE_SIGNAL, 0);
}

/* Cancels and timeouts */

/* Takes back the signals that have not been sent. Those on their way must still be waited for. */
COLD_PATH static void withdraw(struct job *job)
{
    struct scope *scope = job_scope(job);
    size_t count = 0;
    if (job_state(job) == JOB_QUEUED) {
        for (size_t i = 0; i < job->access_count; i++)
            count += buffer_withdraw(&job_buffers(job)[i]);
        for (size_t i = 0; i < job->after_count; i++) {
            struct dependency *dependency = &job_dependencies(job)[i];
            count += dependency->on && outcome_unsubscribe(dependency->on, &dependency->waiter);
        }
    } else if (job->wait == WAIT_CHILD) {
        job_withdraw_token(job);
    } else if (job->wait == WAIT_OUTCOME) {
        count = outcome_unsubscribe(scope->awaited.on, &scope->awaited.waiter);
    } else if (job->wait == WAIT_ANY) {
        selector_decide(scope->selector);
    } else if (job->wait == WAIT_BUFFER) {
        count = buffer_withdraw(scope->claiming);
    }
    if (count > 0)
        job->wait = WAIT_NOTHING;
    job->new_waits -= (count + withdraw_pause(job)) * ONE_SIGNAL;
}

/* Acts on a cancel or a timeout, once. Returns true if that has parked the job. */
COLD_PATH static bool act_on_interruption(struct job *job)
{
    job->ignores_interrupt = true;
    withdraw(job);
    scope_cancel_now(job);
    defer_run();
    return job_park(job, false);
}

/* Returns true if the job has been interrupted, and acting on that has parked it. */
static bool notice_interruption(struct job *job)
{
    return unlikely(outcome_state(&job->outcome) != PHL_PENDING) && !job->ignores_interrupt &&
           act_on_interruption(job);
}

/* Starting */

/* Returns false if the buffer's epoch fails the job. */
OWN_PATH static bool accept_buffer(struct job *job, struct buffer *buffer)
{
    struct error *error = buffer_accept(buffer);
    if (error)
        job_fail(job, error);
    return !error;
}

/*
 * Accepts the buffers that are not lazy. Returns false if an epoch fails the job. Their data is
 * often in another core's cache, and fetching it takes longer than all the rest, so that begins
 * here. Without `fetches_data` the job has run in a host, and may have accepted or closed some
 * buffers already.
 */
static bool accept_buffers(struct job *job, bool fetches_data)
{
    bool good = true;
    for (struct buffer *buffer = job_buffers(job), *end = buffer + job->access_count; buffer < end;
         buffer++) {
        if (!fetches_data && buffer->state != BUFFER_QUEUED)
            continue;
        if (unlikely(!buffer_needs_no_check(buffer))) {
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
    struct services *services = job->task.owner->user->services;
    if (services->start_timer(services, &job->outcome, timeout))
        return true;
    fail_with(job, -ENOMEM, "the daemon has no memory for the job's timer");
    return false;
}

/*
 * Accepts the buffers, marks the job as started and starts its timeout. Returns false if the kernel
 * will never run.
 */
static bool start(struct job *job)
{
    if (((job->extras & JOB_HAS_LINKS) && !accept_buffers(job, true)) ||
        unlikely(!outcome_start(&job->outcome)))
        return false;
    const struct metadata *metadata = atomic_load_explicit(&job->metadata, memory_order_relaxed);
    return likely(!metadata) || !metadata->timeout || start_timer(job, metadata->timeout);
}

/* What a kernel asks for in a step */

phl_step job_await_children(struct job *job)
{
    job->wait = WAIT_CHILDREN;
    return PHL_WAIT;
}

phl_step job_await_signal(struct job *job)
{
    debug_assert(job_state(job) == JOB_RUNNING);
    job->new_waits += ONE_SIGNAL;
    job->wait = WAIT_SIGNAL;
    return PHL_WAIT;
}

/*
 * A child that is canceled before its start stops at once, but exits only when a worker takes it.
 * That is as good if the same workers run its parent, and no sooner.
 */
static bool is_near_child(const struct job *job, struct outcome *outcome)
{
    return outcome_is_job(outcome) && job_of(outcome)->parent == job &&
           job_of(outcome)->task.placement.scheduler == job->task.placement.scheduler &&
           task_priority(&job_of(outcome)->task) >= task_priority(&job->task);
}

phl_step job_await_outcome(struct job *job, struct outcome *outcome)
{
    struct scope *scope = scope_of(job);
    if (!scope)
        return fail_with(job, -ENOMEM, "the daemon is out of memory");
    scope->awaited.on = outcome;
    job->wait = is_near_child(job, outcome) ? WAIT_CHILD : WAIT_OUTCOME;
    return PHL_WAIT;
}

phl_step job_await_any(struct job *job, struct selector *selector)
{
    selector_free(job_scope(job)->selector);
    job_scope(job)->selector = selector;
    job->wait = WAIT_ANY;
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
    struct buffer *buffer = scope_buffer(job, index);
    if (!buffer || buffer->state == BUFFER_CLOSED)
        return fail_with(job, -EBADF, "the kernel waited for a buffer that it does not have");
    if (buffer->behind_read && buffer->state == BUFFER_QUEUED && waits_for_own_read(job, buffer))
        return fail_with(job, -EDEADLK,
                         "the kernel waited for a lazy write before releasing its read");
    struct scope *scope = scope_of(job);
    if (!scope)
        return fail_with(job, -ENOMEM, "the daemon is out of memory");
    scope->claiming = buffer;
    job->wait = WAIT_BUFFER;
    return PHL_WAIT;
}

bool job_release(struct job *job, size_t index)
{
    struct buffer *buffer = scope_buffer(job, index);
    if (!buffer || buffer->state == BUFFER_CLOSED)
        return false;
    /* What others will read may have been worked out from any of the job's values. */
    job_check_state_block(job);
    if (index < job->access_count && buffer_right(buffer) != PHL_READ)
        job_check_buffers(job);
    else
        job_check_buffer(job, index);
    if (job_is_imported(job) && index < job->access_count)
        import_of(job)->ops->release(job, index);
    /* A kernel that is stopping may have left its work half done. */
    if (outcome_state(&job->outcome) != PHL_PENDING)
        buffer_close(buffer, job->outcome.error);
    else
        buffer_close(buffer, job_has_violation(job) ? job->error : NULL);
    return true;
}

/* Stepping */

static void awaited_stopped(struct work *work)
{
    struct dependency *awaited = container_of(work, struct dependency, waiter.work);
    job_signal(job_of(awaited->dependent), ONE_SIGNAL, 0);
}

static bool is_accepted(const struct buffer *buffer)
{
    return buffer->state == BUFFER_HELD || buffer->state == BUFFER_DENIED;
}

void job_claim(struct job *job, struct buffer *buffer)
{
    if (job_is_imported(job) && buffer->state == BUFFER_QUEUED)
        import_of(job)->ops->claim(job, (size_t)(buffer - job_buffers(job)));
    job->new_waits += buffer_claim(buffer) * ONE_SIGNAL;
}

/* Subscribes to the outcomes, or claims the buffer, that the step has asked to wait for. */
OWN_PATH static void arrange_wait(struct job *job)
{
    struct scope *scope = job_scope(job);
    if (job->wait == WAIT_OUTCOME) {
        struct dependency *awaited = &scope->awaited;
        awaited->dependent = &job->outcome;
        awaited->waiter = (struct waiter){.work.run = awaited_stopped, .until_stopped = true};
        if (outcome_subscribe(awaited->on, &awaited->waiter))
            job->new_waits += ONE_SIGNAL;
    } else if (job->wait == WAIT_ANY) {
        scope->awaited.dependent = &job->outcome;
        scope->awaited.waiter = (struct waiter){.work.run = awaited_stopped};
        job->new_waits += ONE_SIGNAL;
        selector_start(scope->selector, &scope->awaited.waiter.work);
        defer_run();
    } else if (job->wait == WAIT_BUFFER) {
        if (scope->claiming->state == BUFFER_CLOSED || is_accepted(scope->claiming))
            job->wait = WAIT_NOTHING;
        else
            job_claim(job, scope->claiming);
        defer_run();
    }
}

static phl_step call_kernel(struct job *job)
{
    const struct kernel *kernel = job->kernel;
    worker_enters_kernel(job);
    phl_step step = unlikely(kernel->step) ? kernel->step(job) : kernel->def.step(&job->abi);
    if (!job_check_state_block(job))
        step = PHL_ERROR;
    inbox_check();
    worker_leaves_kernel();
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

/* Gives the job the error for a step that has ended in neither done, a yield nor a wait. */
COLD_PATH static void fail_for_step(struct job *job, phl_step step)
{
    struct outcome *outcome = &job->outcome;
    if (step == PHL_ERROR && job->error)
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

static void suspend(struct job *job)
{
    if (job->ignores_interrupt)
        atomic_store_explicit(&job->kept_going, true, memory_order_relaxed);
    if (job_scope(job))
        scope_end_step(job_scope(job));
    set_state(job, JOB_SUSPENDED);
}

/*
 * Acts on what a step has returned. Returns true if it has suspended the job and given up control.
 */
static bool after_step(struct job *job, phl_step step)
{
    if (step == PHL_WAIT && job->wait != WAIT_NOTHING) {
        suspend(job);
        if (job->wait > WAIT_CHILD)
            arrange_wait(job);
        if (job->wait == WAIT_CHILD ? !job_park_for_child(job, job_scope(job)->awaited.on)
                                    : !job_park(job, job->wait == WAIT_CHILDREN))
            job_schedule(job);
        return true;
    }
    if (unlikely(step == PHL_YIELD)) {
        suspend(job);
        job->wait = WAIT_NOTHING;
        job_schedule_as(job, READY_YIELDED);
        return true;
    }
    if (unlikely(step != PHL_DONE))
        fail_for_step(job, step);
    job->wait = WAIT_NOTHING;
    return false;
}

/*
 * Runs one step, unless the buffer that the job has claimed fails it. Returns true if it has
 * suspended the job and given up control.
 */
static bool step(struct job *job)
{
    bool denied =
        unlikely(job->wait == WAIT_BUFFER) && !accept_buffer(job, job_scope(job)->claiming);
    job->wait = WAIT_NOTHING;
    if (denied)
        return false;
    set_state(job, JOB_RUNNING);
    return after_step(job, unlikely(job_is_timed(job)) ? call_kernel_timed(job) : call_kernel(job));
}

/* Ending */

/*
 * Chooses what the job ends with. This is the list under "Children" in docs/model.md: its own
 * error, then that of a member of its scope, then a cancel from outside, then its own cancel.
 */
static struct error *worse_error(const struct scope *scope, struct error *own,
                                 struct error *of_member)
{
    bool is_replaced = of_member && (error_outranks(of_member, own) || scope_asked_for(scope, own));
    return is_replaced ? of_member : own;
}

/*
 * Like settle(), for a job that has an error. One that comes after the outcome is final is reported
 * as late.
 */
COLD_PATH static bool settle_as_failed(struct job *job, const struct scope *scope,
                                       struct error *of_member)
{
    struct error *error = worse_error(scope, job->error, of_member);
    bool settled = outcome_finish(&job->outcome, error, NULL, 0);
    if (!settled && (outcome_word(&job->outcome) & OUTCOME_STARTED) && error->state == PHL_ERROR &&
        (error->origin == job->outcome.id || error == of_member))
        job->task.owner->user->services->late_error(job->task.owner->user->services, error);
    error_unref(job->error);
    job->error = NULL;
    return settled;
}

/* Settles and stops the outcome. Returns false if something else had settled it. */
static bool settle(struct job *job, struct scope *scope)
{
    struct error *of_member = scope ? scope_first_error(scope) : NULL;
    if (unlikely(job->error || of_member))
        return settle_as_failed(job, scope, of_member);
    return outcome_finish(&job->outcome, NULL, NULL, 0);
}

static void call_own_cleanup(struct job *job)
{
    job_scope(job)->cleanup(&job->abi);
    job_scope(job)->cleanup = NULL;
}

/* Runs a cleanup hook of a job that has started. */
OWN_PATH static void clean_up(struct job *job, void (*hook)(struct job *job))
{
    if (outcome_word(&job->outcome) & OUTCOME_STARTED) {
        if (job_scope(job))
            scope_excuse_pending(job_scope(job));
        worker_enters_kernel(job);
        hook(job);
        job_check_state_block(job);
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

/* Tells the parent that the child has ended. The parent may free it from now on. */
static void exit_child(struct job *job)
{
    struct job *parent = job->parent;
    phl_id id = job->outcome.id;
    if (unlikely(job->outcome.error))
        archive_exiting_child(job);
    atomic_store_explicit(&job->outcome.has_exited, true, memory_order_release);
    job_signal_exit(parent, id);
}

static void end_options_before_settling(struct job *job)
{
    struct services *services = job->task.owner->user->services;
    if (unlikely(job->kernel->cleanup))
        clean_up(job, job->kernel->cleanup);
    /* A job that ran in a host ahead of its turn meets its epochs only now. */
    if (job->kernel->remote && (outcome_word(&job->outcome) & OUTCOME_STARTED))
        accept_buffers(job, false);
    if (unlikely(job->task.placement.counted))
        services->unplace(services, job->task.placement);
}

/* Retires the job's buffers, which marks or heals their epochs, and drops its dependencies. */
static void release_links(struct job *job)
{
    if (unlikely(job_is_imported(job)))
        import_of(job)->ops->closing(job);
    for (struct buffer *buffer = job_buffers(job), *end = buffer + job->access_count; buffer < end;
         buffer++)
        buffer_close(buffer, job->outcome.error);
    for (size_t i = 0; unlikely(i < job->after_count); i++)
        outcome_unref(job_dependencies(job)[i].on);
}

static void end_options_after_settling(struct job *job)
{
    if (unlikely(job->kernel->dispose))
        job->kernel->dispose(job);
    if (unlikely(job->has_separate_body) && !job_is_imported(job))
        job_free_body(job);
}

/*
 * A job that ran in a host was checked there, so the daemon leaves its data in that core's cache.
 */
static void check_for_violations(struct job *job)
{
    const struct scope *scope = job_scope(job);
    bool holds_data = (job->extras & JOB_HAS_LINKS) ||
                      (job_is_imported(job) && import_of(job)->view_count > 0) ||
                      (scope && unlikely(scope->created_count > 0));
    if (holds_data && !job->kernel->remote && (outcome_word(&job->outcome) & OUTCOME_STARTED))
        job_check_buffers(job);
}

/*
 * Ends a job whose children have ended: runs its cleanup hook, settles its outcome, retires its
 * tickets, and tells its parent or its owner.
 */
static void end(struct job *job)
{
    debug_assert(job_waits_are_over(job));
    if (job_scope(job) && unlikely(job_scope(job)->cleanup))
        clean_up(job, call_own_cleanup);
    if (job->extras & JOB_HAS_OPTIONS)
        end_options_before_settling(job);
    else if (job->access_count > 1)
        prefetch_successors(job_buffers(job), job_buffers(job) + job->access_count);
    check_for_violations(job);
    if (unlikely(job_is_timed(job)))
        timing_job_ends(job);
    uint8_t extras = job->extras;
    if (!(extras & JOB_IMPORTED))
        quota_give(&job->task.owner->user->quota); /* before anyone can hear that there is room */

    struct scope *scope = job_scope(job);
    bool settled = settle(job, scope);
    set_state(job, JOB_ENDED);
    if (unlikely(job->outcome.error) && job->parent)
        archive_ended_child(job);
    if (extras & JOB_HAS_LINKS)
        release_links(job);
    if (scope)
        scope_end(scope, !settled);
    if (extras & JOB_HAS_OPTIONS)
        end_options_after_settling(job);

    /* Tickets that retire in their turn behind this job's do so before its parent hears. */
    defer_run();
    if (job->parent)
        exit_child(job);
    else if (extras & JOB_IMPORTED)
        import_of(job)->ops->ended(job);
    else
        worker_job_ended(job);
}

/* Returns true if it has parked the job. A cancel reaches the children, but the wait goes on. */
OWN_PATH static bool wait_for_children(struct job *job)
{
    while (!job_waits_are_over(job)) {
        if (notice_interruption(job) || job_park(job, true))
            return true;
    }
    return false;
}

HOT_PATH void job_finish(struct job *job)
{
    debug_assert(job_state(job) == JOB_ENDING);
    if (likely(!job_scope(job) || job_waits_are_over(job)) || !wait_for_children(job))
        end(job);
}

/* A worker's turn with a job */

/* Returns true if the job has gone on to wait for a host, and false if an epoch has failed it. */
static bool start_remotely(struct job *job)
{
    if (!accept_buffers(job, true))
        return false;
    job->kernel->remote->start(job);
    return true;
}

HOT_PATH void job_run(struct job *job)
{
    if (job->extras & JOB_HAS_LINKS)
        prefetch_lines(job, job->cache_lines);
    worker_job_begins(job);
    inbox_check();
    if (notice_interruption(job) || (unlikely(pause_is_on()) && pause_job(job)))
        return;

    enum job_state state = job_state(job);
    bool takes_step = state == JOB_SUSPENDED;
    if (state == JOB_QUEUED && likely(!job->ignores_interrupt)) {
        if (likely(!job->kernel->remote))
            takes_step = start(job);
        else if (start_remotely(job))
            return;
    }
    if (takes_step && step(job))
        return;
    if (state != JOB_ENDING)
        set_state(job, JOB_ENDING);
    job_finish(job);
}

void job_start_imported(struct job *job)
{
    set_state(job, JOB_SUSPENDED);
}

/* The job of a fenced kernel, in the daemon */

bool job_forward(struct job *job, void *slot)
{
    bool is_pending = outcome_forward(&job->outcome, slot);
    if (is_pending)
        set_state(job, JOB_FORWARDED);
    return is_pending;
}

void job_withdraw_claims(struct job *job)
{
    for (size_t i = 0; i < job->access_count; i++)
        if (job_buffers(job)[i].claimed)
            job->new_waits -= buffer_withdraw(&job_buffers(job)[i]) * ONE_SIGNAL;
}

void job_take_back(struct job *job)
{
    outcome_end_forwarding(&job->outcome, false);
    set_state(job, JOB_QUEUED);
}

void job_end_in_host(struct job *job)
{
    outcome_end_forwarding(&job->outcome, true);
    set_state(job, JOB_ENDING);
    job->ignores_interrupt = true; /* it must wait for its tickets in any case */
}

void job_finish_in_turn(struct job *job)
{
    if (likely(job_waits_are_over(job)) || !job_park(job, false)) {
        worker_job_begins(job);
        job_finish(job);
    }
}

/* Looking at a job */

int job_phase(struct job *job)
{
    uint32_t word = outcome_word_stable(&job->outcome);
    if (word & OUTCOME_STATE)
        return word & OUTCOME_STOPPED ? PHL_ENDED : PHL_STOPPING;
    if (job_state(job) == JOB_RUNNING)
        return PHL_RUNNING;
    return job_is_parked(job) ? PHL_WAITING : PHL_READY;
}

enum stop_status job_stop_status(struct job *job)
{
    if (atomic_exchange(&job->kept_going, false) || job_state(job) == JOB_RUNNING)
        return STOP_RUNS;
    uint64_t word = atomic_load(&job->wait_count);
    bool is_parked_without_children = (word & JOB_PARKED) && word < ONE_CHILD;
    return is_parked_without_children && (word & JOB_UNINTERRUPTIBLE) ? STOP_WAITS
                                                                      : STOP_NEEDS_WORKER;
}

void job_visit_dependents(struct job *job, void (*visit)(struct job *dependent, void *context),
                          void *context)
{
    if (!(outcome_word(&job->outcome) & OUTCOME_WATCHED))
        return;
    uint32_t word = outcome_lock(&job->outcome);
    for (struct work *work = job->outcome.waiters; work; work = work->next)
        if (work->run == dependency_ended)
            visit(job_of(container_of(work, struct dependency, waiter.work)->dependent), context);
    outcome_unlock(&job->outcome, word);
}
