/*
 * An epoch queue: writer n, then all its readers together, then writer n + 1, in the order in
 * which their tickets joined. It is a first-come-first-served readers-writer lock that never
 * blocks.
 *
 * The lock guards the list, the counts, and changes to `mark` and `work` in the tickets. `error`,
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
 * A mark says in one word what phl_ticket does: from the low end, the stand, whether it writes, the
 * queue's number and the epoch. So a listing can read it at any time, even after the queue has
 * gone.
 */
enum {
    MARK_STAND = 3,
    MARK_WRITES = 4,
    MARK_QUEUE_SHIFT = 3,
    MARK_QUEUES = 1 << 30,
    MARK_EPOCH_SHIFT = 33,
};

static inline uint64_t mark_queue(uint64_t mark)
{
    return (mark >> MARK_QUEUE_SHIFT) % MARK_QUEUES;
}

static inline uint64_t mark_epoch(uint64_t mark)
{
    return mark >> MARK_EPOCH_SHIFT;
}

/* One place in one queue. If `work.run` is set when its turn comes, the work is deferred. */
struct ticket {
    struct work work;
    struct queue *queue;
    struct buffer *buffer;
    struct outcome *holder; /* of the buffer */
    _Atomic uint64_t mark;  /* 0 until it has joined */
    uint32_t readers_ahead; /* that joined since the writer before it */
};

/* All zeros is an empty queue at a good epoch. */
struct queue {
    struct lock lock;
    uint8_t last_use; /* with `last_user`, belongs to whoever may enroll */
    uint32_t readers;
    struct ticket *writer;
    _Atomic(struct work *) first; /* of the tickets that wait */
    struct work *last;
    phl_id last_user;
    uint64_t mark;         /* its number and its last epoch, or 0 until one is needed */
    uint32_t direct;       /* tickets of direct buffers, under the lock: see buffer.h */
    uint32_t last_readers; /* that have joined its last epoch */
    struct error *error;
    struct frontier
        *frontier; /* under the lock, for whoever forwards jobs; from malloc(), or NULL */
};

/* Nothing is in it. */
void queue_deinit(struct queue *queue);

static inline uint64_t ticket_mark(const struct ticket *ticket)
{
    return atomic_load_explicit(&ticket->mark, memory_order_relaxed);
}

static inline bool ticket_writes(const struct ticket *ticket)
{
    return ticket_mark(ticket) & MARK_WRITES;
}

static inline bool ticket_is_queued(const struct ticket *ticket)
{
    return (ticket_mark(ticket) & MARK_STAND) == PHL_QUEUED;
}

/* Without the lock it is only good for a prefetch. */
static inline struct work *queue_first(const struct queue *queue)
{
    return atomic_load_explicit(&queue->first, memory_order_relaxed);
}

static inline void ticket_prefetch(const struct work *ticket)
{
    if (ticket) {
        prefetch_to_write(ticket);
        prefetch_to_write((const char *)ticket + offsetof(struct ticket, mark));
    }
}

/* Under its lock. */
uint64_t queue_mark(struct queue *queue);

/* Returns true if the ticket is granted at once. Its work does not run then. */
bool queue_join(struct queue *queue, struct ticket *ticket, bool writes);

/* Gives up a granted ticket, and grants those whose turn that makes it. */
void queue_leave(struct ticket *ticket);

/* The same two, under the queue's lock. The ticket's `queue` is set. */
bool queue_join_locked(struct ticket *ticket, bool writes);
void queue_leave_locked(struct ticket *ticket);

/* Sets what runs at the ticket's turn. False if that has already come. */
bool ticket_watch(struct ticket *ticket, work_fn *run);

/* Takes back the work of a ticket that still waits. False if there was none to take back. */
bool ticket_unwatch(struct ticket *ticket);
