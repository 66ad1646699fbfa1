#include "daemon/core/queue.h"

static bool try_grant(struct queue *queue, struct ticket *ticket)
{
    if (queue->writer || (ticket->writes && queue->readers > 0))
        return false;
    if (ticket->writes)
        queue->writer = ticket;
    else
        queue->readers++;
    ticket->granted = true;
    return true;
}

bool queue_join(struct queue *queue, struct ticket *ticket)
{
    ticket->queue = queue;
    ticket->granted = false;
    ticket->work.next = NULL;
    lock_take(&queue->lock);
    bool granted = !queue->first && try_grant(queue, ticket);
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
    if (ticket->writes)
        queue->writer = NULL;
    else
        queue->readers--;
    while (queue->first && !queue->writer) {
        struct work *next = queue->first;
        if (!try_grant(queue, container_of(next, struct ticket, work)))
            break;
        queue->first = next->next;
        if (next->run)
            defer(next);
    }
    lock_drop(&queue->lock);
}

bool ticket_watch(struct ticket *ticket, work_fn *run)
{
    struct queue *queue = ticket->queue;
    lock_take(&queue->lock);
    bool waits = !ticket->granted;
    if (waits)
        ticket->work.run = run;
    lock_drop(&queue->lock);
    return waits;
}

bool ticket_unwatch(struct ticket *ticket)
{
    struct queue *queue = ticket->queue;
    lock_take(&queue->lock);
    bool watched = !ticket->granted && ticket->work.run;
    if (watched)
        ticket->work.run = NULL;
    lock_drop(&queue->lock);
    return watched;
}
