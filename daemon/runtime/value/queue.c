#include "daemon/runtime/value/queue.h"

#include "daemon/runtime/outcome/outcome.h"

#include <assert.h>
#include <stdlib.h>

static_assert(PHL_QUEUED + 1 == PHL_GRANTED && PHL_GRANTED + 1 == PHL_RETIRED &&
                  PHL_RETIRED <= (int)STAMP_STATE,
              "a ticket moves on by adding one to its stamp");

COLD_PATH static uint64_t first_stamp(void)
{
    static _Atomic uint64_t queues;
    uint64_t count = atomic_fetch_add_explicit(&queues, 1, memory_order_relaxed);
    return (1 + count % (STAMP_QUEUES - 1)) << STAMP_QUEUE_SHIFT;
}

void queue_deinit(struct queue *queue)
{
    assert(!queue->writer && queue->readers == 0 && !queue_first(queue));
    error_unref(queue->error);
    free(queue->frontier);
}

bool queue_is_empty(struct queue *queue)
{
    lock_take(&queue->lock);
    bool is_empty = !queue->writer && queue->readers == 0;
    lock_drop(&queue->lock);
    return is_empty;
}

uint64_t queue_stamp(struct queue *queue)
{
    debug_assert(lock_is_held(&queue->lock));
    if (unlikely(!queue->stamp))
        queue->stamp = first_stamp();
    return queue->stamp;
}

static bool try_grant(struct queue *queue, struct ticket *ticket, bool writes)
{
    if (queue->writer || (writes && queue->readers > 0))
        return false;
    if (writes)
        queue->writer = ticket;
    else
        queue->readers++;
    return true;
}

static void advance_state(struct ticket *ticket)
{
    atomic_store_explicit(&ticket->stamp, ticket_stamp(ticket) + 1, memory_order_release);
}

bool queue_join_locked(struct ticket *ticket, bool writes)
{
    struct queue *queue = ticket->queue;
    debug_assert(lock_is_held(&queue->lock));
    uint64_t stamp = queue->stamp = queue_stamp(queue) + ((uint64_t)writes << STAMP_EPOCH_SHIFT);
    bool granted = !queue_first(queue) && try_grant(queue, ticket, writes);
    ticket->work.next = NULL;
    ticket->readers_ahead = queue->last_readers;
    queue->last_readers = writes ? 0 : queue->last_readers + 1;
    atomic_store_explicit(
        &ticket->stamp, stamp | (writes ? STAMP_WRITES : 0) | (granted ? PHL_GRANTED : PHL_QUEUED),
        memory_order_release);
    if (!granted) {
        if (queue_first(queue))
            queue->last->next = &ticket->work;
        else
            atomic_store_explicit(&queue->first, &ticket->work, memory_order_relaxed);
        queue->last = &ticket->work;
    }
    return granted;
}

bool queue_join(struct queue *queue, struct ticket *ticket, bool writes)
{
    ticket->queue = queue;
    lock_take(&queue->lock);
    bool granted = queue_join_locked(ticket, writes);
    lock_drop(&queue->lock);
    return granted;
}

/* The second prefetch is for a job's wait count, which lies right after its outcome. */
static void grant_first(struct queue *queue, struct ticket *first)
{
    atomic_store_explicit(&queue->first, first->work.next, memory_order_relaxed);
    ticket_prefetch(first->work.next);
    if (likely(first->holder))
        prefetch_to_write(first->holder + 1);
    advance_state(first);
    if (first->work.run)
        defer(&first->work);
}

void queue_leave_locked(struct ticket *ticket)
{
    struct queue *queue = ticket->queue;
    debug_assert(lock_is_held(&queue->lock) && (ticket_stamp(ticket) & STAMP_STATE) == PHL_GRANTED);
    debug_assert(ticket_writes(ticket) ? queue->writer == ticket : queue->readers > 0);
    advance_state(ticket);
    if (ticket_writes(ticket))
        queue->writer = NULL;
    else if (--queue->readers > 0)
        return; /* whoever is first is a writer */
    while (queue_first(queue)) {
        struct ticket *first = container_of(queue_first(queue), struct ticket, work);
        bool writes = ticket_writes(first);
        if (!try_grant(queue, first, writes))
            break;
        grant_first(queue, first);
        if (writes)
            break;
    }
}

void queue_leave(struct ticket *ticket)
{
    struct queue *queue = ticket->queue;
    lock_take(&queue->lock);
    queue_leave_locked(ticket);
    lock_drop(&queue->lock);
}

bool ticket_watch(struct ticket *ticket, work_fn *run)
{
    struct queue *queue = ticket->queue;
    lock_take(&queue->lock);
    bool waits = ticket_is_queued(ticket);
    if (waits)
        ticket->work.run = run;
    lock_drop(&queue->lock);
    return waits;
}

bool ticket_unwatch(struct ticket *ticket)
{
    struct queue *queue = ticket->queue;
    lock_take(&queue->lock);
    bool watched = ticket_is_queued(ticket) && ticket->work.run;
    if (watched)
        ticket->work.run = NULL;
    lock_drop(&queue->lock);
    return watched;
}
