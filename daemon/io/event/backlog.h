/* Charging a user for the bytes that wait on one way of a socket. */
#pragma once

#include "daemon/base/budget.h"
#include "proto/frame.h"

struct backlog {
    struct budget *budget;
    struct charge charge;
};

/* Brings the charge up to date. False if the queue has grown although the budget is overrun. */
static inline bool backlog_charge(struct backlog *backlog, const struct byte_queue *queue)
{
    size_t before = backlog->charge.amount;
    size_t size = queue->capacity > QUEUE_IDLE_CAPACITY ? queue->capacity : 0;
    if (size < before)
        charge_set(&backlog->charge, size);
    if (size <= before)
        return true;
    budget_overdraw(backlog->budget, &backlog->charge, size - before);
    return !budget_is_overrun(backlog->budget);
}
