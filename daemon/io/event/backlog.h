/* Charges a user for the bytes that are queued in one direction of a socket. */
#pragma once

#include "daemon/base/budget.h"
#include "proto/frame.h"

struct backlog {
    struct budget *budget;
    struct charge charge;
};

/* Brings the charge up to date. Returns false if the queue has grown beyond the user's budget. */
static inline bool backlog_charge(struct backlog *backlog, const struct byte_queue *queue)
{
    size_t before = backlog->charge.amount;
    size_t size = queue->capacity > QUEUE_IDLE_CAPACITY ? queue->capacity : 0;
    if (size < before)
        charge_set(&backlog->charge, size);
    if (size <= before)
        return true;
    budget_overdraw(backlog->budget, &backlog->charge, size - before);
    return !budget_is_far_over_limit(backlog->budget);
}
