/*
 * The ready tasks that a pool's workers share, in the order that gives everyone the same time.
 *
 * Workers charge each flow for the time that its tasks take. The next task is one of the user who
 * has been charged least. Among that user's it has the highest priority, and then the flow that has
 * been charged least. Nobody saves up more than a few milliseconds by being idle. A priority that
 * has been passed over for long gets one turn.
 *
 * The lock guards all but the atomic fields, which change under it and may be read without it.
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

/* Those who wait for time, from the least charged on. */
struct fair_list {
    GQueue shares;
    uint64_t floor; /* the least charge among those who have work; it never falls */
};

struct fair_queue {
    alignas(128) _Atomic uint32_t kinds;
    /* 0 if it is empty, a flow plus one if all is of that flow and nothing high, or SEVERAL_FLOWS.
     */
    _Atomic uint32_t sole;
    /* Since the last choice among all tasks, one has come that should not wait for a time slice. */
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

/* False without memory. Deinitialise it either way. */
bool fair_queue_init(struct fair_queue *queue, unsigned node_count);
void fair_queue_deinit(struct fair_queue *queue);

/* Sequentially consistent, like the change when a task is added: see idle.c. */
static inline unsigned fair_queue_kinds(struct fair_queue *queue)
{
    return atomic_load(&queue->kinds);
}

/* Whether a task waits that is of high priority or of another flow. */
static inline bool fair_queue_has_rival(struct fair_queue *queue, uint16_t flow)
{
    uint32_t sole = atomic_load_explicit(&queue->sole, memory_order_relaxed);
    return sole && sole != flow + 1U;
}

static inline bool fair_queue_has_for_node(struct fair_queue *queue, unsigned node)
{
    return atomic_load(&queue->node_counts[node]) > 0;
}

/* The rest is under the lock. */

/* Returns whether the task is urgent: its flow has been idle, or it is the flow's first high one.
 */
bool fair_queue_add(struct fair_queue *queue, struct task *task, bool has_yielded);

/* For a task that a worker gives up. Such children go first, newest first, so a tree stays small.
 */
void fair_queue_put_back(struct fair_queue *queue, struct task *task);

/*
 * The next task of those kinds, or NULL. One that prefers a node counts only if that is `node`, or
 * for `other_nodes`.
 */
struct task *fair_queue_take(struct fair_queue *queue, unsigned kinds, unsigned node,
                             bool other_nodes);

/* The flow's next task of normal priority that has not yielded, or NULL. */
struct task *fair_queue_take_of(struct fair_queue *queue, uint16_t flow, unsigned node);

/* For sorting a flow's tasks anew. The second leaves those of normal priority that have yielded. */
size_t fair_queue_count_below_high(const struct fair_queue *queue, uint16_t flow);
struct task *fair_queue_take_below_high(struct fair_queue *queue, uint16_t flow);

/* Whether tasks of any other flow wait. */
bool fair_queue_has_others(const struct fair_queue *queue, uint16_t flow);

/* A negative time refunds. */
void fair_queue_charge(struct fair_queue *queue, uint16_t flow, int64_t nanoseconds);
