/*
 * Handing the core to a host and back costs as much as dozens of small steps. So a worker gathers
 * the steps that are ready for one host, for as long as they are expected to be short, and hands
 * them over together. It owns their jobs meanwhile.
 *
 * The expectation can be wrong. If a batch takes long, the worker takes back the steps that have
 * not begun and concludes those that have returned, so that one long step holds up no other.
 */
#include "daemon/fence/batch.h"

#include "daemon/core/clock.h"
#include "daemon/core/family.h"
#include "daemon/core/gate.h"
#include "daemon/core/notes.h"
#include "daemon/core/timing.h"
#include "daemon/fence/calls.h"
#include "daemon/fence/site.h"
#include "daemon/host/turn.h"

#include <assert.h>
#include <string.h>

enum {
    BATCH_STEPS = 64,
    BATCH_NS = 60000,
    BRIEF_NS = 100000, /* a worker sleeps at once while a longer step runs */
    TAKE_BACK_NS = 1000000,
    UNCLAIMED_NS = 10000000,
};

#define ALL_CLAIMED (NONE_CLAIMED + UINT32_MAX / 2)

static_assert(sizeof(struct order) + LIMIT_ACCESSES * sizeof(struct view) + LIMIT_ARGS <=
                  LANE_BYTES,
              "any one order fits a lane");

struct lane_batch {
    struct batch batch;
    struct host *host;
    struct lane *lane;
    const struct module *module; /* these two are only compared */
    const struct domain *domain;
    uint64_t cost;
    uint64_t clock; /* when the next step to conclude began, at the earliest */
    size_t orders_end, calls_read;
    unsigned count, concluded;
    bool is_wanted; /* one of its jobs is pending */
    bool owes_turn; /* the last call that was served is one that the host waits for */
    bool busy;      /* the worker has more to do after the step that it concludes last */
    struct job *jobs[BATCH_STEPS];
};

static _Thread_local struct lane_batch this_batch;

static _Atomic uint32_t *cost_slot(const struct job *job)
{
    return &fenced_of(job->kernel)->costs[job->kernel->self.bits - 1];
}

/* One step that is long counts in full at once, and is forgotten over a few short ones. */
static void learn_cost(const struct job *job, uint32_t nanoseconds)
{
    uint32_t known = atomic_load_explicit(cost_slot(job), memory_order_relaxed);
    uint32_t cost = nanoseconds | 1;
    if (cost / 2 > known || cost < known / 2)
        atomic_store_explicit(cost_slot(job), cost > known ? cost : known / 2 + 1,
                              memory_order_relaxed);
}

/* A job with a timeout, whose clock runs from its start, goes alone, as does an unknown kernel. */
static uint64_t expected_cost(struct job *job)
{
    const struct notes *notes = atomic_load_explicit(&job->notes, memory_order_relaxed);
    uint32_t cost = atomic_load_explicit(cost_slot(job), memory_order_relaxed);
    return cost == 0 || (notes && notes->timeout && cost < BATCH_NS) ? BATCH_NS : cost;
}

/* The only host that the job can run in, or NULL. A child's arguments may point into its parent. */
static struct host *home_of(const struct job *job)
{
    const struct stay *stay = stay_of(job);
    if (!stay && job->parent)
        stay = stay_of(job->parent);
    return stay ? stay->host : NULL;
}

static void leave_host(struct job *job)
{
    struct stay *stay = stay_of(job);
    if (stay) {
        struct host *host = stay->host;
        stay_end(&host->stays, job);
        host_unref(host);
    }
}

/* Concluding */

/* It goes round once more, and ends there, if it has anything left in the host. */
static void finish(struct job *job)
{
    if (stay_of(job))
        job_schedule(job);
    else
        job_end(job);
}

static void fail(struct job *job, struct fault *fault)
{
    outcome_fail_with(&job->outcome, fault);
    defer_run();
}

static void lose(struct job *job, struct fault *fault)
{
    fail(job, fault);
    job_stepped(job, PHL_DONE);
    finish(job);
}

static void conclude(struct host *host, struct job *job, uint64_t guest, phl_step verdict)
{
    if (job->stage == JOB_ENDING) {
        leave_host(job);
        job_end(job);
        return;
    }
    int error = guest ? host_keep(host, job) : 0;
    if (error == -ENOMEM) {
        lose(job, outcome_error(&job->outcome, error, "the daemon is out of memory"));
    } else if (error || (stay_of(job) && host_is_dead(host))) {
        lose(job, host_blame(&job->outcome, host));
    } else {
        if (!guest && !job_family(job))
            leave_host(job);
        if (stay_of(job))
            stay_of(job)->guest = guest;
        if (!job_stepped(job, verdict))
            finish(job);
    }
}

static void show_current(struct lane_batch *batch)
{
    if (batch->concluded < batch->count) {
        struct job *job = batch->jobs[batch->concluded];
        atomic_store_explicit(&job->running, true, memory_order_relaxed);
        worker_enters_kernel(job);
    }
}

/*
 * The worker counts as being in a kernel until nothing else is left for it to do, so that what a
 * conclusion makes ready is open to other workers.
 */
static struct job *take_current(struct lane_batch *batch)
{
    struct job *job = batch->jobs[batch->concluded++];
    atomic_store_explicit(&job->running, false, memory_order_relaxed);
    if (batch->concluded == batch->count && !batch->busy)
        worker_leaves_kernel();
    return job;
}

/* The host tells how long each step took, up to 32 bits, and runs them back to back. */
static void note_length(struct lane_batch *batch, struct job *job, uint32_t nanoseconds)
{
    uint64_t began = batch->clock;
    batch->clock = nanoseconds == UINT32_MAX ? now_ns() : began + nanoseconds;
    if (job->stage == JOB_ENDING)
        return;
    learn_cost(job, nanoseconds);
    if (job_is_timed(job))
        timing_step_ended(job, began, batch->clock - began);
}

static bool serve_stepped(struct lane_batch *batch, const struct lane_call *call)
{
    struct job *job = batch->jobs[batch->concluded];
    phl_step verdict = (phl_step)(int32_t)(call->second >> 32);
    bool goes_on = job->stage != JOB_ENDING && (verdict == PHL_YIELD || verdict == PHL_WAIT);
    if (goes_on && !call->first)
        return false;
    if (!atomic_load_explicit(&batch->host->used, memory_order_relaxed))
        atomic_store(&batch->host->used, true);
    note_length(batch, job, (uint32_t)call->second);
    conclude(batch->host, take_current(batch), call->first, verdict);
    show_current(batch);
    return true;
}

/* Serves the calls that the host has published since the last time. False if they are nonsense. */
static bool serve_calls(struct lane_batch *batch)
{
    struct lane *lane = batch->lane;
    size_t end = atomic_load_explicit(&lane->calls_end, memory_order_acquire);
    if (end > LANE_BYTES || end < batch->calls_read)
        return false;
    while (batch->calls_read < end) {
        struct lane_call call;
        if (batch->owes_turn || batch->concluded == batch->count ||
            end - batch->calls_read < sizeof call)
            return false;
        call = *(volatile struct lane_call *)(lane->calls + batch->calls_read);
        const unsigned char *bytes = lane->calls + batch->calls_read + sizeof call;
        batch->calls_read += sizeof call + lane_padded(call.size);
        batch->owes_turn = call.kind >= CALL_PAUSE;
        if (batch->calls_read > end)
            return false;
        if (batch->owes_turn && host_is_dead(batch->host))
            return true;
        if (call.kind == CALL_STEPPED
                ? !serve_stepped(batch, &call)
                : !call_serve_fenced(batch->host, batch->jobs[batch->concluded], &call, bytes,
                                     &lane->answer))
            return false;
    }
    return true;
}

/* Gives up the jobs whose steps the host has not begun, and now never will. */
static void take_back(struct lane_batch *batch, uint32_t begun)
{
    while (batch->count > begun && batch->count > batch->concluded) {
        struct job *job = batch->jobs[--batch->count];
        atomic_store_explicit(&job->running, false, memory_order_relaxed);
        if (host_is_dead(batch->host) && home_of(job))
            lose(job, host_blame(&job->outcome, batch->host));
        else
            job_schedule(job);
    }
}

/* Returns how many steps the host has begun, or more. */
static uint32_t stop_claims(struct lane_batch *batch)
{
    return atomic_exchange(&batch->lane->claimed, ALL_CLAIMED) - NONE_CLAIMED;
}

/* Leaves one step to a batch that has taken long. False if the host's calls are nonsense. */
static bool break_up(struct lane_batch *batch, uint64_t *deadline)
{
    /* A host that has yet to get the core keeps its first order, or it might never have one. */
    if (batch->count > 1 && atomic_load(&batch->lane->claimed) == NONE_CLAIMED) {
        *deadline = now_ns() + UNCLAIMED_NS;
        return true;
    }
    if (batch->count > 1)
        take_back(batch, stop_claims(batch));
    *deadline = 0;
    return serve_calls(batch);
}

static void await_reaping(struct lane_batch *batch)
{
    while (!host_is_dead(batch->host)) {
        turn_pass(&batch->lane->turn, SIDE_HOST);
        turn_await(&batch->lane->turn,
                   &(struct turn_wait){SIDE_WORKER, .gone = &batch->host->dead});
    }
}

/* Waits until the host has been reaped, and fails the job that it was running. */
static void mourn(struct lane_batch *batch, bool sound)
{
    struct host *host = batch->host;
    if (!sound)
        host_reject(host);
    await_reaping(batch);
    batch->busy = true;
    if (sound) {
        take_back(batch, stop_claims(batch));
        serve_calls(batch);
    }
    while (batch->concluded < batch->count) {
        struct job *job = take_current(batch);
        lose(job, host_blame(&job->outcome, host));
    }
}

/* Returns false if the job `next`, which may be NULL, went back to the scheduler. */
static bool hand_over(struct lane_batch *batch, struct job *next)
{
    struct lane *lane = batch->lane;
    bool holds_up_others = next || batch->count > 1;
    batch->clock = now_ns();
    struct turn_wait wait = {
        .side = SIDE_WORKER,
        .brief = batch->cost < BRIEF_NS,
        .deadline = holds_up_others ? batch->clock + TAKE_BACK_NS : 0,
        .gone = &batch->host->dead,
    };
    bool kept = true;
    bool sound = true;
    batch->busy = next;
    lane->order_count = batch->count;
    atomic_store_explicit(&lane->claimed, NONE_CLAIMED, memory_order_relaxed);
    show_current(batch);

    for (bool passes = true; sound && !host_is_dead(batch->host);) {
        if (passes) {
            batch->calls_read = 0;
            batch->owes_turn = false;
            atomic_store_explicit(&lane->calls_end, 0, memory_order_relaxed);
            turn_pass(&lane->turn, SIDE_HOST);
        }
        bool has_turn = turn_await(&lane->turn, &wait);
        batch->busy |= !has_turn;
        sound = serve_calls(batch);
        if (has_turn && !batch->owes_turn)
            break;
        if (sound && wait.deadline && now_ns() >= wait.deadline) {
            if (next && kept)
                job_schedule(next);
            kept = !next;
            wait.brief &= has_turn;
            sound = break_up(batch, &wait.deadline);
        }
        passes = has_turn;
    }
    if (!sound || batch->concluded < batch->count)
        mourn(batch, sound && host_is_dead(batch->host));
    worker_leaves_kernel();
    return kept;
}

static bool batch_run(struct batch *base, struct job *next)
{
    struct lane_batch *batch = container_of(base, struct lane_batch, batch);
    this_worker.batch = NULL;
    if (batch->is_wanted && !host_enter(batch->host)) {
        stop_claims(batch);
        await_reaping(batch);
        take_back(batch, 0);
    }
    bool kept = batch->count == 0 || hand_over(batch, next);
    host_unref(batch->host);
    return kept;
}

/* Gathering */

static size_t view_count(struct job *job)
{
    size_t count = family_buffer_count(job);
    return count < LIMIT_ACCESSES ? count : LIMIT_ACCESSES;
}

static size_t order_size(struct job *job)
{
    return sizeof(struct order) + view_count(job) * sizeof(struct view) +
           lane_padded(stay_of(job) ? 0 : job->face.args_size);
}

static bool may_join(struct lane_batch *batch, struct job *job, const struct host *home)
{
    /* Only its jobs keep a batch's module, whose address another may have by now. */
    bool same_site = batch->count > 0 && batch->module == job->kernel->module &&
                     batch->domain == job->owner->domain;
    if (home ? home != batch->host : !same_site || host_is_dead(batch->host))
        return false;
    return batch->count == 0 || (batch->cost + expected_cost(job) <= BATCH_NS &&
                                 batch->orders_end + order_size(job) <= LANE_BYTES);
}

static bool admit(struct job *job)
{
    struct lane_batch *batch = &this_batch;
    struct host *home = home_of(job);
    if (job->stage == JOB_ENDING && !stay_of(job))
        return true;
    if (this_worker.batch && may_join(batch, job, home))
        return true;
    if (this_worker.batch && !batch_run(this_worker.batch, job))
        return false;
    batch->host = home ? host_ref(home) : site_enter(job);
    if (!batch->host)
        return false;
    batch->batch.run = batch_run;
    batch->lane = host_lane(batch->host);
    batch->module = job->kernel->module;
    batch->domain = job->owner->domain;
    batch->cost = batch->orders_end = batch->calls_read = batch->count = batch->concluded = 0;
    batch->is_wanted = batch->owes_turn = false;
    atomic_store_explicit(&batch->lane->calls_end, 0, memory_order_relaxed);
    this_worker.batch = &batch->batch;
    return true;
}

static void gather(struct job *job)
{
    struct lane_batch *batch = &this_batch;
    const struct stay *stay = stay_of(job);
    struct order *order = (struct order *)(batch->lane->orders + batch->orders_end);
    size_t views = view_count(job);
    size_t size = order_size(job);
    /* In this order: see outcomes_count_interruptions(). */
    uint64_t interruptions = atomic_load(fenced_of(job->kernel)->fence->interruptions);
    bool canceled = outcome_state_told(&job->outcome) != PHL_PENDING;
    *order = (struct order){
        .size = (uint32_t)size,
        .kernel = (uint32_t)(job->kernel->self.bits - 1),
        .job = job->outcome.id,
        .guest = stay ? stay->guest : 0,
        .interruptions = interruptions,
        .args_size = (uint32_t)job->face.args_size,
        .buffer_count = (uint32_t)family_buffer_count(job),
        .view_count = (uint32_t)views,
        .canceled = canceled,
        .cleans_up = job->stage == JOB_ENDING,
    };
    for (size_t i = 0; i < views; i++)
        order->views[i] = view_of_buffer(job, i);
    if (!stay)
        memcpy(order->views + views, job_args(job), job->face.args_size);

    if (job_is_timed(job) && job->stage != JOB_ENDING)
        timing_step_begins(job);
    batch->is_wanted |= !canceled;
    batch->orders_end += size;
    batch->cost += expected_cost(job);
    batch->jobs[batch->count++] = job;
    if (batch->count == BATCH_STEPS || batch->cost >= BATCH_NS)
        batch_run(&batch->batch, NULL);
}

static bool clean_up(struct job *job)
{
    const struct stay *stay = stay_of(job);
    if (!stay)
        return false;
    if (host_is_dead(stay->host)) {
        fail(job, host_blame(&job->outcome, stay->host));
    } else if (stay->guest) {
        gather(job);
        return true;
    }
    leave_host(job);
    return false;
}

const struct remote fenced_remote = {admit, gather, clean_up};
