#include "daemon/core/queue.h"

#include <assert.h>

static_assert(PHL_QUEUED + 1 == PHL_GRANTED && PHL_GRANTED + 1 == PHL_RETIRED &&
                  PHL_RETIRED <= (int)MARK_STAND,
              "a ticket moves on by adding one to its mark");

COLD_PATH static uint64_t first_mark(void)
{
    static _Atomic uint64_t queues;
    uint64_t count = atomic_fetch_add_explicit(&queues, 1, memory_order_relaxed);
    return (1 + count % (MARK_QUEUES - 1)) << MARK_QUEUE_SHIFT;
}

uint64_t queue_mark(struct queue *queue)
{
    if (!queue->mark)
        queue->mark = first_mark();
    return queue->mark;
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

static void move_on(struct ticket *ticket)
{
    atomic_store_explicit(&ticket->mark, ticket_mark(ticket) + 1, memory_order_release);
}

bool queue_join(struct queue *queue, struct ticket *ticket, bool writes)
{
    ticket->queue = queue;
    ticket->work.next = NULL;
    lock_take(&queue->lock);
    queue->mark = queue_mark(queue) + ((uint64_t)writes << MARK_EPOCH_SHIFT);
    bool granted = !queue->first && try_grant(queue, ticket, writes);
    atomic_store_explicit(&ticket->mark,
                          queue->mark | (writes ? MARK_WRITES : 0) |
                              (granted ? PHL_GRANTED : PHL_QUEUED),
                          memory_order_release);
    if (!granted) {
        if (queue->first)
            queue->last->next = &ticket->work;
        else
            queue->first = &ticket->work;
        queue->last = &ticket->work;
    }
    lock_drop(&queue->lock);
    return granted;
}

void queue_leave(struct ticket *ticket)
{
    struct queue *queue = ticket->queue;
    lock_take(&queue->lock);
    if (ticket_writes(ticket))
        queue->writer = NULL;
    else
        queue->readers--;
    move_on(ticket);
    while (queue->first && !queue->writer) {
        struct ticket *next = container_of(queue->first, struct ticket, work);
        if (!try_grant(queue, next, ticket_writes(next)))
            break;
        move_on(next);
        queue->first = next->work.next;
        if (next->work.run)
            defer(&next->work);
    }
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
