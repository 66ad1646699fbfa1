/*
 * Orders the children to which a job lends byte ranges of one buffer. A child waits for the earlier
 * ones whose ranges overlap its own, unless both only read.
 *
 * Each *loan* is a view of the value with a queue of its own, so the child's buffer is an ordinary
 * one. Two tickets enclose the child's in that queue. The first holds it back while earlier loans
 * have yet to retire. The turn of the second tells that this loan has retired.
 *
 * The loans that follow each other form a *set*, which has one place in the lender's inner queues
 * as a child that borrowed the whole would. Lending the whole, or taking it back, closes the set.
 * When its last loan has retired, the set passes a range's error on to the lender and frees itself.
 *
 * Only the thread that controls the lender's holder calls these, unless a function says otherwise.
 */
#pragma once

#include "daemon/runtime/value/buffer.h"

struct range_loan;

/* Refuses a range that the value cannot have, whatever size a plain value comes to have. */
MUST_USE struct error *range_check(const struct value *value, phl_range range);

/*
 * Begins a loan of a checked range to `holder`, from a lender that has inner queues. The caller
 * must then put the holder's ticket in the queue of range_loan_value(), and call
 * range_loan_start().
 * `*fits` becomes false if the holder would wait for itself.
 */
struct range_loan *range_loan_new(struct buffer *lender, const struct outcome *holder,
                                  phl_range range, bool writes, bool *fits, struct error **error);

struct value *range_loan_value(const struct range_loan *loan);

/* Gives the loan up. It frees itself after the holder's ticket has retired. */
void range_loan_start(struct range_loan *loan);

/* Closes the set of a lender that has inner queues, if it has an open one. */
void ranges_close(struct buffer *lender);

/* Whether all loans of an open set have retired. */
bool ranges_are_idle(struct range_set *set);

/* What keeps a ticket of this module in its queue. All zeros if it is about to leave. */
struct range_blocker {
    phl_id child;        /* one that has borrowed a range */
    struct queue *queue; /* or else an inner queue of the lender, in which the set still waits */
};

/* For a granted ticket that has no holder. Any thread may ask, under the lock of its queue. */
struct range_blocker ranges_blocker(struct ticket *ticket);
