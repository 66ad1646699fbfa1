#include "daemon/host/jobs/graph.h"

#include "daemon/base/invariant.h"
#include "daemon/host/jobs/local_executors.h"
#include "daemon/host/jobs/mirror.h"
#include "daemon/host/jobs/output.h"
#include "daemon/host/link/ipc.h"
#include "daemon/inspect/pause.h"
#include "daemon/runtime/job/inbox.h"

#include <stdlib.h>

enum {
    NEAR_SUCCESSORS = 17,
    ADMIT_BATCH = 32,
    ADMIT_AHEAD = 8,
};

enum node_state {
    NODE_OPEN,
    NODE_DONE,
    NODE_BROKEN, /* its successors go back to the daemon */
};

/*
 * A node lies in its record's host area. The daemon reuses a record only after its completion, and
 * records are admitted in order. So a node still has its last state when a successor is admitted.
 */
struct node {
    struct call_task call;
    _Atomic(struct job *) job; /* or NULL unless it is under way */
    _Atomic uint32_t waits;
    struct lock lock; /* guards `state`, the successors, and the clearing of `job` */
    uint8_t state;
    atomic_bool has_broken_predecessor;
    uint32_t successor_count;
    uint32_t near[NEAR_SUCCESSORS];
    uint32_t *far; /* further successors; the capacity is the next power of two */
};

static_assert(sizeof(struct node) <= sizeof((struct job_record){0}).host_area, "it must fit");

static atomic_uint root_count; /* only a single-threaded host counts them */

static struct node *node_of(struct job_record *record)
{
    return (struct node *)record->host_area;
}

static struct job_record *record_of(struct node *node)
{
    return (struct job_record *)node;
}

static bool is_queued(struct node *node)
{
    return atomic_load_explicit(&record_of(node)->status, memory_order_relaxed) == RECORD_QUEUED;
}

static void schedule(struct node *node, enum readiness readiness)
{
    /* Once the daemon has taken the job back, its named executor may be gone. */
    struct placement *placement = &node->call.task.placement;
    if (unlikely(scheduler_lender(placement->executor) != SCHEDULER_DEFAULT) && !is_queued(node))
        *placement = (struct placement){SCHEDULER_DEFAULT, SCHEDULER_DEFAULT, 0, false};
    struct scheduler *scheduler = schedulers[node->call.task.placement.scheduler];
    scheduler->ready(scheduler, &node->call.task, readiness);
}

/* Ending */

static void release(const uint32_t *successors, size_t count, bool is_done)
{
    for (size_t i = 0; i < count; i++) {
        struct node *node = node_of(record_at(successors[i]));
        if (unlikely(!is_done))
            atomic_store_explicit(&node->has_broken_predecessor, true, memory_order_relaxed);
        if (atomic_fetch_sub_explicit(&node->waits, 1, memory_order_acq_rel) == 1) {
            prefetch_lines(&record_of(node)->status, 2);
            schedule(node, READY_NEXT);
        }
    }
}

/* Reports the record as completed, and releases its successors. Takes over `job`, if any. */
static void complete(struct job_record *record, struct job *job, bool is_done)
{
    struct node *node = node_of(record);
    uint32_t near[NEAR_SUCCESSORS];
    lock_take(&node->lock);
    atomic_store_explicit(&node->job, NULL, memory_order_relaxed);
    node->state = is_done ? NODE_DONE : NODE_BROKEN;
    size_t count = node->successor_count;
    size_t near_count = count < NEAR_SUCCESSORS ? count : NEAR_SUCCESSORS;
    uint32_t *far = count > NEAR_SUCCESSORS ? node->far : NULL;
    for (size_t i = 0; i < near_count; i++)
        prefetch_to_write(record_at(near[i] = node->near[i]));
    lock_drop(&node->lock);

    if (likely(job))
        root_free(job);
    sync_with_daemon();
    runner_complete(record->slot); /* from here on the record may be another job's */
    release(near, near_count, is_done);
    if (unlikely(far)) {
        release(far, count - NEAR_SUCCESSORS, is_done);
        free(far);
    }
    runner_pace();
}

static bool change_status(struct job_record *record, uint32_t from, uint32_t to)
{
    return atomic_compare_exchange_strong(&record->status, &from, to);
}

HOT_PATH static void ended(struct job *job)
{
    struct job_record *record = root_of(job)->record;
    if (unlikely(this_host.is_single_threaded))
        root_count--;
    output_check(job, root_of(job)->is_listening);
    bool is_done = root_report_end(job);
    if (unlikely(!job->has_views))
        mirrors_free(job);
    sync_with_daemon();
    complete(record, job, change_status(record, RECORD_STARTED, RECORD_ENDED) && is_done);
}

/* Starting */

static const struct import_ops import_ops = {
    .make_buffers = mirrors_make,
    .claim = mirror_claim,
    .release = mirror_release,
    .has_turn = root_has_turn,
    .fetch_dependency = root_fetch_dependency,
    .log = root_log,
    .progress = root_progress,
    .step_ended = root_step_ended,
    .closing = mirrors_close,
    .ended = ended,
};

/*
 * During a pause the record is returned. Its job then waits in the daemon, which has all of its
 * times if it is canceled.
 */
HOT_PATH static void run(struct call_task *call)
{
    struct node *node = container_of(call, struct node, call);
    struct job_record *record = record_of(node);
    prefetch_lines(&record->status, 3);
    inbox_check();
    struct job *job = NULL;
    if (likely(is_queued(node) &&
               !atomic_load_explicit(&node->has_broken_predecessor, memory_order_relaxed) &&
               !pause_is_on() && !((record->flags & RECORD_IS_BATCHED) && root_count > 0))) {
        job = root_new(record, &call->task, &import_ops);
        if (unlikely(!job))
            host_fatal("start a job", -ENOMEM);
        atomic_store_explicit(&node->job, job, memory_order_release);
        if (likely(change_status(record, RECORD_QUEUED, RECORD_STARTED))) {
            if (unlikely(this_host.is_single_threaded))
                root_count++;
            root_run(job);
            return;
        }
    }
    change_status(record, RECORD_QUEUED, RECORD_RETURNED);
    complete(record, job, false);
}

struct job *graph_find_root(uint32_t record, phl_id id)
{
    struct node *node = node_of(record_at(record));
    lock_take(&node->lock);
    struct job *job = atomic_load(&node->job);
    job = job && job->outcome.id == id ? job : NULL;
    if (job) {
        outcome_ref(&job->outcome);
        root_of(job)->is_commanded = true;
    }
    lock_drop(&node->lock);
    return job;
}

/* Admitting */

COLD_PATH static void add_far(struct node *node, uint32_t successor)
{
    uint32_t count = node->successor_count - NEAR_SUCCESSORS;
    if ((count & (count - 1)) == 0 &&
        !(node->far = reallocarray(count ? node->far : NULL, count ? 2 * (size_t)count : 1,
                                   sizeof *node->far)))
        host_fatal("take in a job", -ENOMEM);
    node->far[count] = successor;
}

/* Returns the state of the predecessor `node`, and adds the successor only if that is NODE_OPEN. */
static enum node_state add_successor(struct node *node, uint32_t successor)
{
    lock_take(&node->lock);
    enum node_state state = node->state;
    if (state == NODE_OPEN) {
        if (likely(node->successor_count < NEAR_SUCCESSORS))
            node->near[node->successor_count] = successor;
        else
            add_far(node, successor);
        node->successor_count++;
    }
    lock_drop(&node->lock);
    return state;
}

static void admit(uint32_t number)
{
    struct job_record *record = record_at(number);
    struct node *node = node_of(record);
    uint32_t count = record->predecessor_count;
    local_executor_prepare(record->placement.executor);
    node->call = (struct call_task){{&this_host.user.detached, NULL, record->placement,
                                     record->priority, TASK_CALL, record->flow},
                                    run};
    node->state = NODE_OPEN;
    node->successor_count = 0;
    atomic_store_explicit(&node->has_broken_predecessor, false, memory_order_relaxed);
    atomic_store_explicit(&node->waits, count + 1, memory_order_relaxed);

    uint32_t over = 1;
    for (size_t i = 0; i < count; i++) {
        enum node_state state =
            add_successor(node_of(record_at(record_predecessors(record)[i])), number);
        over += state != NODE_OPEN;
        if (unlikely(state == NODE_BROKEN))
            atomic_store_explicit(&node->has_broken_predecessor, true, memory_order_relaxed);
    }
    if (over == count + 1 ||
        atomic_fetch_sub_explicit(&node->waits, over, memory_order_acq_rel) == over)
        schedule(node, READY_NEXT);
}

static uint32_t queued_at(uint32_t position)
{
    return atomic_load_explicit(&this_host.memory->queue[position % QUEUE_LENGTH],
                                memory_order_relaxed);
}

static void prefetch_record(const struct job_record *record)
{
    prefetch_to_write(record);
    prefetch_to_write(&record->status);
    __builtin_prefetch(&record->view_count);
    __builtin_prefetch((const char *)&record->view_count + CACHE_LINE);
}

HOT_PATH bool graph_admit(bool waits)
{
    static struct lock lock;
    static _Atomic uint32_t admitted;
    struct host_memory *memory = this_host.memory;
    debug_assert(this_host_thread);
    if (atomic_load(&memory->queued) == atomic_load_explicit(&admitted, memory_order_acquire))
        return false;
    if (waits)
        lock_take(&lock);
    else if (!lock_try(&lock))
        return false;

    uint32_t first = atomic_load_explicit(&admitted, memory_order_relaxed);
    uint32_t end = atomic_load(&memory->queued);
    sync_with_daemon();
    bool has_several_owners =
        atomic_load_explicit(&memory->has_several_owners, memory_order_relaxed);
    bool has_urgent =
        atomic_load_explicit(&memory->urgent_end, memory_order_relaxed) - first - 1 < end - first;
    /*
     * The batch takes in all the records that this core has just written, since they are in its
     * cache. Any other record should run on the core that admits it.
     */
    uint32_t own = this_host_thread->records_end - first;
    uint32_t batch = own <= end - first && own > ADMIT_BATCH ? own : ADMIT_BATCH;
    /* A single-threaded host takes in its whole batch, which then runs in order. */
    if (!waits && !has_several_owners && !has_urgent && end - first > batch &&
        !this_host.is_single_threaded)
        end = first + batch;
    is_admitting_records = true;
    for (uint32_t at = first, ahead = first; at != end; at++) {
        for (; ahead != end && ahead - at < ADMIT_AHEAD; ahead++)
            prefetch_record(record_at(queued_at(ahead)));
        admit(queued_at(at));
    }
    is_admitting_records = false;
    atomic_store_explicit(&admitted, end, memory_order_release);
    atomic_store(&memory->admitted, end);
    lock_drop(&lock);
    return true;
}
