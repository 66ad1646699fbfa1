/*
 * The ready tasks that a pool's workers share, in the order that gives every user the same time.
 *
 * Workers charge each flow (runtime/task/flow.h) for the time that its tasks take. The queue
 * chooses the user who has been charged least, then that user's highest priority, and then the flow
 * that has been charged least. Nobody saves up more than a few milliseconds by being idle. A
 * priority that has been passed over for long gets one turn.
 *
 * A task is *urgent* if its flow or user has been idle, or if it is its flow's only one of high
 * priority. It does not wait for the end of a time slice, and it interrupts a worker that has lent
 * its core.
 *
 * The lock guards all fields. The atomic ones change under it, and may be read without it.
 */
#pragma once

#include "daemon/runtime/sched/task_list.h"
#include "daemon/runtime/task/flow.h"

#include <glib.h>

/* The kinds of task that wait, as bits. */
enum {
    QUEUED_HIGH = 1 << 0,
    QUEUED_NORMAL = 1 << 1,
    QUEUED_LOW = 1 << 2,
    QUEUED_YIELDED = 1 << 3, /* they go behind all else of their own flow */
    QUEUED_ON_NODE = 1 << 4, /* of normal priority, and they prefer a NUMA node */
    QUEUED_KINDS = 5,
    QUEUED_ANY = (1 << QUEUED_KINDS) - 1,
};

enum {
    SEVERAL_FLOWS = FLOWS + 1,
};

/* Users or flows that have tasks, from the least charged on. */
struct fair_list {
    GQueue shares;
    uint64_t floor; /* the least charge among those who have work; it never falls */
};

struct fair_queue {
    alignas(128) _Atomic uint32_t kinds;
    /*
     * 0 if the queue is empty. The flow plus one if all tasks are one flow's and none is of high
     * priority. Otherwise SEVERAL_FLOWS.
     */
    _Atomic uint32_t sole_flow;
    /* An urgent task has come since the last choice among all tasks. */
    atomic_bool is_urgent;

    alignas(64) struct lock lock;
    unsigned node_count; /* 0 if there is a single one */
    size_t counts[QUEUED_KINDS];
    unsigned flow_count, flow_sum; /* of the flows that have tasks */
    struct fair_list users;
    struct flow_entry *entries;   /* by flow */
    struct task_list *node_lists; /* by flow, and then by node */
    _Atomic size_t *node_counts;
};

/* Returns false without memory. fair_queue_deinit() must follow in either case. */
bool fair_queue_init(struct fair_queue *queue, unsigned node_count);
void fair_queue_deinit(struct fair_queue *queue);

/* The QUEUED_ bits. The load is sequentially consistent, as wake.h needs. */
static inline unsigned fair_queue_kinds(struct fair_queue *queue)
{
    return atomic_load(&queue->kinds);
}

/* Whether a task waits that is of high priority or of another flow. */
static inline bool fair_queue_is_contended(struct fair_queue *queue, uint16_t flow)
{
    uint32_t sole_flow = atomic_load_explicit(&queue->sole_flow, memory_order_relaxed);
    return sole_flow && sole_flow != flow + 1U;
}

static inline bool fair_queue_has_for_node(struct fair_queue *queue, unsigned node)
{
    return atomic_load(&queue->node_counts[node]) > 0;
}

/* The caller of the functions below holds the lock. */

/* Adds a task, and returns whether it is urgent. */
bool fair_queue_add(struct fair_queue *queue, struct task *task, bool has_yielded);

/*
 * Adds a task that a worker gives up. Such children go first, newest first, so that a tree of jobs
 * stays small.
 */
void fair_queue_put_back(struct fair_queue *queue, struct task *task);

/*
 * Takes the next task of those kinds, or returns NULL. A task that prefers a NUMA node counts only
 * if that is `node`, or if `other_nodes` is set.
 */
struct task *fair_queue_take(struct fair_queue *queue, unsigned kinds, unsigned node,
                             bool other_nodes);

/* Takes that flow's next task of normal priority that has not yielded, or returns NULL. */
struct task *fair_queue_take_of(struct fair_queue *queue, uint16_t flow, unsigned node);

/*
 * These count and take a flow's tasks below high priority, for reorder.c. Tasks of normal priority
 * that have yielded are counted, but not taken.
 */
size_t fair_queue_count_below_high(const struct fair_queue *queue, uint16_t flow);
struct task *fair_queue_take_below_high(struct fair_queue *queue, uint16_t flow);

/* Whether tasks of any other flow wait. */
bool fair_queue_has_others(const struct fair_queue *queue, uint16_t flow);

/* Charges a flow and its user for time. A negative time refunds. */
void fair_queue_charge(struct fair_queue *queue, uint16_t flow, int64_t nanoseconds);
