/*
 * An epoch queue: writer n, then all its readers together, then writer n + 1, in the order in which
 * their tickets joined. It is a first-come-first-served readers-writer lock that never blocks.
 *
 * The lock guards the list, the counts, and changes to `stamp` and `work` in the tickets. `error`,
 * the state of the current epoch, needs no lock: a granted writer may change it and granted readers
 * may look.
 */
#pragma once

#include "daemon/base/error.h"
#include "daemon/base/lock.h"
#include "daemon/base/worklist.h"

#include <phalanstery/inspect.h>

struct buffer;
struct outcome;

/*
 * A ticket's *stamp* is what struct phl_ticket says, packed into one atomic word:
 *
 *   bits 0 and 1    its state: PHL_QUEUED, PHL_GRANTED or PHL_RETIRED
 *   bit 2           whether it writes
 *   bits 3 to 32    its queue's number
 *   bits 33 to 63   its epoch
 *
 * A listing can read that at any time, even after the queue has gone. So a queue needs no list of
 * its readers.
 */
enum {
    STAMP_STATE = 3,
    STAMP_WRITES = 4,
    STAMP_QUEUE_SHIFT = 3,
    STAMP_QUEUES = 1 << 30,
    STAMP_EPOCH_SHIFT = 33,
};

static inline uint64_t stamp_queue(uint64_t stamp)
{
    return (stamp >> STAMP_QUEUE_SHIFT) % STAMP_QUEUES;
}

static inline uint64_t stamp_epoch(uint64_t stamp)
{
    return stamp >> STAMP_EPOCH_SHIFT;
}

/* One place in one queue. If `work.run` is set when its turn comes, the work is deferred. */
struct ticket {
    struct work work;
    struct queue *queue;
    struct buffer *buffer;
    struct outcome *holder; /* of the buffer; both are NULL in a ticket of ranges.h */
    _Atomic uint64_t stamp; /* 0 until it has joined */
    uint32_t readers_ahead; /* the readers between the previous writer and this ticket */
};

/* A queue's `last_use`: what its `last_holder` has enrolled in it so far. */
enum {
    USE_ONE_READ,
    USE_READS,
    USE_WRITE,
};

/* All zeros is an empty queue at a good epoch. */
struct queue {
    struct lock lock;
    uint8_t last_use; /* this and `last_holder` belong to whoever may enroll */
    uint32_t readers;
    struct ticket *writer;
    _Atomic(struct work *) first; /* of the tickets that wait */
    struct work *last;
    phl_id last_holder;
    uint64_t stamp;        /* its number and its last epoch, or 0 until they are needed */
    uint32_t simple_count; /* the tickets of simple buffers: see buffer.h */
    uint32_t last_readers; /* the readers that have joined its last epoch */
    struct error *error;
    /* For whoever forwards jobs, under the lock. It is from malloc(), or NULL. */
    struct frontier *frontier;
};

/* The queue must have no tickets. */
void queue_deinit(struct queue *queue);

/* Whether every ticket that has joined has also left. */
bool queue_is_empty(struct queue *queue);

static inline uint64_t ticket_stamp(const struct ticket *ticket)
{
    return atomic_load_explicit(&ticket->stamp, memory_order_relaxed);
}

static inline bool ticket_writes(const struct ticket *ticket)
{
    return ticket_stamp(ticket) & STAMP_WRITES;
}

static inline bool ticket_is_queued(const struct ticket *ticket)
{
    return (ticket_stamp(ticket) & STAMP_STATE) == PHL_QUEUED;
}

/* The first ticket that waits. Without the lock, the answer is only good for a prefetch. */
static inline struct work *queue_first(const struct queue *queue)
{
    return atomic_load_explicit(&queue->first, memory_order_relaxed);
}

static inline void ticket_prefetch(const struct work *ticket)
{
    if (ticket) {
        prefetch_to_write(ticket);
        prefetch_to_write((const char *)ticket + offsetof(struct ticket, stamp));
    }
}

/* Returns the queue's stamp, and gives it a number if it has none. The caller holds the lock. */
uint64_t queue_stamp(struct queue *queue);

/*
 * Adds a ticket to the queue. Returns true if it is granted at once, and its work then never runs.
 */
bool queue_join(struct queue *queue, struct ticket *ticket, bool writes);

/* Retires a granted ticket, and grants those that are next. */
void queue_leave(struct ticket *ticket);

/* Like the two above, for a caller that holds the lock and has set the ticket's `queue`. */
bool queue_join_locked(struct ticket *ticket, bool writes);
void queue_leave_locked(struct ticket *ticket);

/* Sets what runs at the ticket's turn. Returns false if its turn has already come. */
bool ticket_watch(struct ticket *ticket, work_fn *run);

/* Takes back the work of a ticket that still waits. Returns false if there is none to take back. */
bool ticket_unwatch(struct ticket *ticket);
