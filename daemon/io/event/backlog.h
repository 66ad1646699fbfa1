/* Charging a user for the bytes that wait on one way of a socket. */
#pragma once

#include "daemon/base/budget.h"
#include "proto/frame.h"

struct backlog {
    struct budget *budget;
    size_t charged;
};

/* Brings the charge up to date. False if the queue has grown although the budget is overrun. */
static inline bool backlog_charge(struct backlog *backlog, const struct byte_queue *queue)
{
    size_t before = backlog->charged;
    backlog->charged = queue->capacity > QUEUE_IDLE_CAPACITY ? queue->capacity : 0;
    if (backlog->charged < before)
        budget_refund(backlog->budget, before - backlog->charged);
    if (backlog->charged <= before)
        return true;
    budget_overdraw(backlog->budget, backlog->charged - before);
    return !budget_is_overrun(backlog->budget);
}
