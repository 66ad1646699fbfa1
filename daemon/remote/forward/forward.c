/*
 * A fenced job comes here when it is launched, and again whenever it becomes ready. A thread
 * gathers such jobs until it runs its worklist, so a batch from a ring takes its host's mutex once.
 * A job that cannot go yet is parked under that mutex, so a predecessor that goes later finds it.
 */
#include "daemon/remote/forward/forward.h"

#include "daemon/inspect/pause.h"
#include "daemon/remote/forward/isolation.h"
#include "daemon/remote/forward/messages.h"
#include "daemon/remote/forward/record.h"
#include "daemon/remote/forward/supervisor.h"
#include "daemon/remote/forward/window.h"
#include "daemon/remote/resources/loan.h"
#include "daemon/runtime/job/wait_count.h"
#include "daemon/runtime/value/access.h"

enum {
    HAND_BACKS_MAX = 2, /* after which a job waits for its turn in the daemon */
    ALWAYS_SENT = 8,    /* waiting jobs per refill, as those in the window may wait for them */
    UNITS_PER_WEIGHT = 32,
    LAST_SEARCHED = 32, /* of the early jobs, for their followers */
    BATCH_MAX = 128,
};

static bool steps_singly(const struct job *job)
{
    const struct scheduler *scheduler = schedulers[job->task.placement.executor];
    return (job->kernel->def.flags & PHL_BLOCKING) ||
           container_of(scheduler, struct executor, scheduler)->steps_singly;
}

/* For a job that needs a worker: to fail, to be paused, or to wait for a host. */
static void pass_to_executor(struct job *job)
{
    struct scheduler *scheduler = schedulers[job->task.placement.executor];
    scheduler->ready(scheduler, &job->task, this_worker.is_busy ? READY_NOW : READY_NEXT);
}

static _Thread_local struct {
    struct host *host;
    uint32_t count;
} held_back;

void forward_hold_back(struct host *host)
{
    if (held_back.count > 0) {
        host_lock(held_back.host);
        atomic_store(&held_back.host->memory->queued, held_back.host->window.queued);
        host_unlock(held_back.host);
    }
    held_back.host = host;
    held_back.count = 0;
}

uint32_t forward_held_back(void)
{
    return held_back.count;
}

/* What is forwarded to a host while its mutex is held once. */
struct batch {
    struct host *host;
    struct task_list taken;
    unsigned scheduler;
    struct core_request request; /* for the ready jobs since the last one of another kind */
    uint32_t queued;
    unsigned sent;
};

static void publish(struct batch *batch)
{
    struct host *host = batch->host;
    /* A loan for one step that came ahead of its record would be wasted, and none would follow. */
    bool can_wait =
        batch->request.count == 0 || scheduler_lender(batch->scheduler) == SCHEDULER_DEFAULT;
    if (host == held_back.host)
        held_back.count += host->window.queued - batch->queued;
    if (!can_wait || (host != held_back.host && batch->queued != host->window.queued))
        atomic_store(&host->memory->queued, host->window.queued);
    batch->queued = host->window.queued;
    if (batch->request.count > 0)
        loans_want(host, batch->scheduler, batch->request);
    batch->request.count = 0;
}

static void note_ready(struct batch *batch, unsigned scheduler, const struct task *task)
{
    struct core_request *request = &batch->request;
    if (request->count > 0 &&
        (scheduler != batch->scheduler || task_priority(task) != request->priority ||
         task->placement.node != request->node || request->count == UINT16_MAX))
        publish(batch);
    batch->scheduler = scheduler;
    request->priority = task_priority(task);
    request->node = task->placement.node;
    request->count++;
}

static bool queue_has_room(struct host *host)
{
    struct window *window = &host->window;
    if (window->queued - window->admitted >= QUEUE_LENGTH)
        window->admitted = atomic_load_explicit(&host->memory->admitted, memory_order_acquire);
    return !window->is_closed && window->queued - window->admitted < QUEUE_LENGTH;
}

static bool window_has_room(const struct host *host, const struct job *job)
{
    return host->window.weights[job->task.flow] < WINDOW_JOBS;
}

/* Returns false if there is no room for the job's record, or if its outcome is final. */
static bool send_job(struct batch *batch, struct job *job, const struct predecessors *predecessors)
{
    struct host *host = batch->host;
    struct window *window = &host->window;
    size_t size = record_size(job, predecessors);
    struct window_slot *slot = window_take_slot(host, size);
    if (unlikely(!slot))
        return false;
    if (unlikely(host->isolation.is_held) && window->weights[job->task.flow] == 0)
        isolation_expect(host, &job->task);
    slot->executor = isolation_executor(&host->isolation, &job->task);
    record_write(slot, job, predecessors);
    if (unlikely(!window_attach(slot, job)))
        return false;

    size_t weight = 1 + size / (RECORD_UNIT * UNITS_PER_WEIGHT);
    slot->weight = (uint16_t)(weight < WINDOW_JOBS ? weight : WINDOW_JOBS);
    slot->flow = job->task.flow;
    slot->is_out = true;
    slot->is_early = predecessors;
    slot->is_granted = !predecessors;
    if (predecessors)
        TAILQ_INSERT_TAIL(&window->early, slot, link);
    if (unlikely(host->is_single_threaded) && (slot->is_batched = batch->sent++ > 0)) {
        TAILQ_INSERT_TAIL(&window->batched, slot, link);
        slot->record->flags |= RECORD_IS_BATCHED;
    }
    host->loans.flow = slot->flow;
    window_weigh(host, slot->flow, slot->weight);
    window->out++;

    loans_tell_executor(host, slot->executor);
    atomic_store_explicit(&host->memory->queue[window->queued++ % QUEUE_LENGTH],
                          slot->record_number, memory_order_relaxed);

    if (unlikely(task_priority(&job->task) == PHL_PRIORITY_HIGH))
        atomic_store_explicit(&host->memory->urgent_end, window->queued, memory_order_relaxed);
    loans_note_record(host, slot);
    if (unlikely(window->owners > 1) && fenced_of(job->kernel)->is_kept &&
        (slot->executor < SCHEDULER_FIRST_SPARE || window->weights[slot->flow] == slot->weight))
        isolation_watch(host, slot->executor);
    if (!predecessors || predecessors->count == 0)
        note_ready(batch, scheduler_in_host(slot, job), &job->task);
    if (likely(!host->is_single_threaded))
        frontier_advance(slot, &batch->taken);
    return true;
}

static bool send_early(struct batch *batch, struct job *job)
{
    struct predecessors predecessors;
    if (unlikely(!window_has_room(batch->host, job))) {
        batch->host->window.was_full = true;
        return false;
    }
    return job_state(job) == JOB_QUEUED && outcome_state(&job->outcome) == PHL_PENDING &&
           job->task.owner->user == batch->host->user && job->hand_backs < HAND_BACKS_MAX &&
           !job->task.placement.node && !pause_is_on() && queue_has_room(batch->host) &&
           !steps_singly(job) && frontier_covers(batch->host, job, &predecessors) &&
           send_job(batch, job, &predecessors);
}

COLD_PATH static void fail_for_lack_of_room(struct job *job)
{
    outcome_fail_with(&job->outcome,
                      outcome_error(&job->outcome, -ENOMEM,
                                    "the daemon has no room to pass the job to its host"));
    pass_to_executor(job);
}

static void keep_waiting(struct batch *batch, struct job *job)
{
    struct window *window = &batch->host->window;
    struct window_slot *slot = window_keep_waiting(batch->host, job);
    if (!slot) {
        fail_for_lack_of_room(job);
        return;
    }
    slot->executor = isolation_executor(&batch->host->isolation, &job->task);
    loans_tell_executor(batch->host, slot->executor);
    if (window->weights[job->task.flow] == 0 && fenced_of(job->kernel)->is_kept)
        isolation_watch(batch->host, slot->executor);
    /* Ask for a core. If the host finds nothing to run on it, it is sent more jobs. */
    if (slot == TAILQ_FIRST(&slot->overflow->slots))
        note_ready(batch, slot->executor, &job->task);
}

/* The job's buffers have been accepted. If it goes `in_any_case`, its window may be full. */
static void send_ready(struct batch *batch, struct job *job, bool in_any_case)
{
    struct host *host = batch->host;
    in_any_case |= task_priority(&job->task) == PHL_PRIORITY_HIGH ||
                   job->task.placement.executor != SCHEDULER_DEFAULT;
    if (!queue_has_room(host) || !(in_any_case || window_has_room(host, job)))
        keep_waiting(batch, job);
    else if (!send_job(batch, job, NULL))
        fail_for_lack_of_room(job);
}

/* Accepts the job's buffers, but for the lazy ones. Returns false if one of them fails the job. */
static bool accept_buffers(struct job *job)
{
    for (size_t i = 0; i < job->access_count; i++) {
        struct buffer *buffer = &job_buffers(job)[i];
        if (likely(buffer_needs_no_check(buffer))) {
            buffer->state = BUFFER_HELD;
        } else if (!(buffer->mode & PHL_LAZY)) {
            struct error *error = buffer_accept(buffer);
            error_unref(error);
            if (error)
                return false;
        }
    }
    return true;
}

static bool can_start(struct job *job)
{
    return job_state(job) == JOB_QUEUED && outcome_state(&job->outcome) == PHL_PENDING &&
           !pause_is_on() && accept_buffers(job);
}

/* Sends the job, parks it or passes it to its executor. `batch` is NULL if there is no host. */
static void route(struct batch *batch, struct job *job)
{
    if (!job_waits_are_over(job) && ((batch && send_early(batch, job)) || job_park(job, false)))
        return;
    if (batch && can_start(job))
        send_ready(batch, job, false);
    else
        pass_to_executor(job);
}

static bool takes_jobs(struct host *host)
{
    return !host_is_dead(host) && !host->window.is_closed;
}

static struct batch batch_begin(struct host *host)
{
    return (struct batch){.host = host, .queued = host->window.queued};
}

/* A follower may belong to a session that has another host. */
static bool is_for_host(const struct job *job, const struct host *host)
{
    if (likely(fenced_of(job->kernel)->isolated_count == 0))
        return true;
    struct host *own = supervisor_host(job);
    if (own)
        host_unref(own);
    return own == host;
}

static void send_followers(struct batch *batch)
{
    for (struct task *task; (task = task_list_take(&batch->taken));)
        if (!is_for_host(job_of_task(task), batch->host) || !send_early(batch, job_of_task(task)))
            job_put_back(job_of_task(task));
}

static void batch_end(struct batch *batch)
{
    send_followers(batch);
    publish(batch);
}

void forward_followers(struct host *host)
{
    struct batch batch = batch_begin(host);
    struct window_slot *slot = TAILQ_LAST(&host->window.early, window_slots);
    host->window.was_full = false;
    for (unsigned i = 0; slot && i < LAST_SEARCHED;
         i++, slot = TAILQ_PREV(slot, window_slots, link))
        frontier_take_followers(slot, &batch.taken);
    batch_end(&batch);
}

/* Sends one flow's waiting jobs, and so may free the overflow. */
static void send_waiting(struct batch *batch, struct overflow *overflow, unsigned beyond_window)
{
    struct host *host = batch->host;
    for (struct window_slot *slot = TAILQ_FIRST(&overflow->slots), *next;
         slot && queue_has_room(host); slot = next) {
        /* More jobs are of no use to a pool whose threads are held. */
        bool is_held = host->isolation.is_held && slot->executor == SCHEDULER_DEFAULT;
        if (!window_has_room(host, slot->job) && (is_held || beyond_window-- == 0))
            break;
        next = TAILQ_NEXT(slot, link);
        send_ready(batch, window_detach(slot), true);
    }
}

void forward_waiting(struct host *host, bool has_run_out)
{
    struct batch batch = batch_begin(host);
    for (struct overflow *overflow = TAILQ_FIRST(&host->window.waiting), *next; overflow;
         overflow = next) {
        next = TAILQ_NEXT(overflow, link);
        send_waiting(&batch, overflow, has_run_out ? WINDOW_JOBS : ALWAYS_SENT);
    }
    batch_end(&batch);
}

static _Thread_local struct {
    struct task_list jobs;
    struct work work; /* it is deferred while `run` is set */
} gathered;

static bool goes_with(const struct task *task, const struct module *module,
                      const struct owner *owner)
{
    return task && job_of_task((struct task *)task)->kernel->module == module &&
           task->owner == owner;
}

static void forward_to_replicas(struct supervisor *supervisor);

/* The debug scheduler decides the order of its jobs, so those go by it. */
static void route_single_threaded(struct task_list *jobs)
{
    const struct module *module = job_of_task(jobs->first)->kernel->module;
    const struct owner *owner = jobs->first->owner;
    struct task_list ready = {0};
    while (goes_with(jobs->first, module, owner) &&
           job_state(job_of_task(jobs->first)) != JOB_ENDING) {
        struct job *job = job_of_task(task_list_take(jobs));
        if (!job_waits_are_over(job) && job_park(job, false))
            continue;
        if (!steps_singly(job) && can_start(job))
            task_list_append(&ready, &job->task);
        else
            pass_to_executor(job);
    }
    struct supervisor *supervisor = ready.first ? supervisor_add_jobs(ready) : NULL;
    if (supervisor)
        forward_to_replicas(supervisor);
}

/* Routes the first jobs of the list, as far as they are for the same host. */
static void route_some(struct task_list *jobs)
{
    struct job *first = job_of_task(jobs->first);
    const struct module *module = first->kernel->module;
    const struct owner *owner = first->task.owner;
    struct host *host = supervisor_host(first);
    if (host)
        host_lock(host);
    struct batch batch = host ? batch_begin(host) : (struct batch){0};
    bool is_open = host && takes_jobs(host);
    while (goes_with(jobs->first, module, owner) &&
           job_state(job_of_task(jobs->first)) != JOB_ENDING)
        route(is_open ? &batch : NULL, job_of_task(task_list_take(jobs)));
    if (!host)
        return;
    batch_end(&batch);
    host_unlock(host);
    host_unref(host);
}

HOT_PATH static void route_gathered(struct work *work)
{
    struct task_list jobs = gathered.jobs;
    gathered.jobs = (struct task_list){0};
    work->run = NULL;
    while (jobs.first) {
        const struct job *first = job_of_task(jobs.first);
        if (job_state(first) != JOB_ENDING) {
            (fenced_of(first->kernel)->is_single_threaded ? route_single_threaded
                                                          : route_some)(&jobs);
            continue;
        }
        /* The job had ended in its host before its turn came in the daemon. */
        struct job *job = job_of_task(task_list_take(&jobs));
        if (this_worker.step)
            job_finish(job);
        else
            pass_to_executor(job);
    }
}

static void gather(struct scheduler *scheduler, struct task *task, enum readiness readiness)
{
    (void)scheduler, (void)readiness;
    task_list_append(&gathered.jobs, task);
    if (!gathered.work.run) {
        gathered.work.run = route_gathered;
        defer(&gathered.work);
    }
}

struct scheduler forwarding_scheduler = {gather};

static void replica_became_idle(struct work *work)
{
    forward_to_replicas(supervisor_release(container_of(work, struct replica, idle)));
}

/* Under the host's mutex. A host that is replaced after so many jobs is sent no others. */
static void send_batch(struct host *host, struct replica *replica)
{
    struct window *window = &host->window;
    const struct executor *executor = host->remote->executor;
    bool is_single = host->jobs_most || !executor || executor->steps_singly;
    struct task_list jobs = supervisor_take_jobs(replica, is_single ? 1 : window->batch_size);
    struct batch batch = batch_begin(host);
    for (struct task *task; (task = task_list_take(&jobs));) {
        if (takes_jobs(host) && (batch.sent == 0 || queue_has_room(host)) &&
            can_start(job_of_task(task)))
            send_ready(&batch, job_of_task(task), true);
        else
            pass_to_executor(job_of_task(task));
    }
    batch_end(&batch);
    window->batch_sent = batch.sent;
    window->batch_left = 0;
    if (host->jobs_most && window->queued >= host->jobs_most)
        host->is_spent = true;
}

void forward_end_batch(struct host *host)
{
    struct window *window = &host->window;
    window_take_batch_back(window);
    if (window->batch_left > 0)
        window->batch_size =
            MAX((window->batch_sent - MIN(window->batch_left, window->batch_sent)) / 2, 1);
    else if (window->batch_sent == window->batch_size && window->out == 0)
        window->batch_size = MIN(2 * window->batch_size, BATCH_MAX);
    window->batch_sent = window->batch_left = 0;
}

/* Gives the waiting jobs of a single-threaded plugin to its idle hosts. Takes over a reference. */
static void forward_to_replicas(struct supervisor *supervisor)
{
    struct host *host;
    for (struct replica *replica; (replica = supervisor_match(supervisor, &host));) {
        host_lock(host);
        if (loans_are_over(host)) /* or else a job that was suspended there has resumed */
            send_batch(host, replica);
        replica->idle.run = replica_became_idle;
        host->when_idle = &replica->idle;
        loans_check_idle(host);
        host_unlock(host);
        host_unref(host);
    }
    supervisor_unref(supervisor);
}

/* A replica that is still busy is about to become idle, since its last host has gone. */
void forward_to_new_host(struct replica *replica, struct host *host)
{
    if (!supervisor_set_ready(replica, host))
        return;
    replica->idle.run = replica_became_idle;
    remote_run_or_offload(host->user->uid, &replica->idle);
}

static void start(struct job *job)
{
    struct task_list one = {0};
    task_list_append(&one, &job->task);
    struct supervisor *supervisor = supervisor_add_jobs(one);
    if (supervisor)
        forward_to_replicas(supervisor);
    defer_run();
}

const struct remote_ops fenced_kernel_ops = {start, window_intercept, messages_answer_claims};
