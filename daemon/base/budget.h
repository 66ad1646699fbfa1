/*
 * The daemon's own memory that one user has caused it to take: the limit "memory". Whatever has a
 * size or a number that no other limit bounds is charged here, from any thread.
 *
 * What cannot be turned down without hiding a failure, such as the place of a refused job in a
 * queue, overdraws the budget. New jobs are refused for as long as that lasts.
 */
#pragma once

#include "daemon/base/charge.h"
#include "daemon/base/creditor.h"
#include "daemon/base/error.h"
#include "daemon/base/total.h"

struct budget {
    struct meter meter;        /* with the credit that clients hold */
    atomic_size_t counted;     /* of that, in the total */
    struct creditor *creditor; /* of this and of the user's store, or NULL */
    /* In a host: hears of each change, and says whether the user's whole budget has room. */
    bool (*report)(void);
};

/* Bytes that are charged already, and that this thread's next charges come out of. */
extern _Thread_local struct charge budget_prepaid;

/* Makes an empty one, with no creditor and no report. */
void budget_init(struct budget *budget);

static inline size_t budget_used(struct budget *budget)
{
    return meter_read(&budget->meter);
}

/* Whether the total limit keeps this user from taking so much more. */
static inline bool budget_meets_total(struct budget *budget, size_t size)
{
    return budget_used(budget) + size > MODEST_MEMORY && total_is_short(size) &&
           budget_used(budget) + size > MODEST_MEMORY; /* now without its credit */
}

static inline bool budget_is_overdrawn(struct budget *budget)
{
    return budget_used(budget) > limit_of(USER_MEMORY) || budget_meets_total(budget, 0) ||
           (budget->report && !budget->report());
}

/* By so much that refusing is no longer enough, and whoever adds to it loses their session. */
static inline bool budget_is_overrun(struct budget *budget)
{
    return budget_used(budget) > limit_of(USER_MEMORY) + (64 << 20) ||
           (budget_used(budget) > MODEST_MEMORY && total_is_overrun());
}

/* The limit that an overdrawn budget is past. */
static inline enum limit budget_limit_passed(struct budget *budget)
{
    bool is_own = budget_used(budget) > limit_of(USER_MEMORY) || total_has_room(0);
    return is_own ? USER_MEMORY : DAEMON_TOTAL;
}

/* These three add `size` to a charge, which is all zeros or already of this budget. */

/* Fails if that does not fit in the limits "memory" and "total". */
MUST_USE struct error *budget_charge(struct budget *budget, struct charge *charge, size_t size);

/* Passes those limits if it must. */
void budget_overdraw(struct budget *budget, struct charge *charge, size_t size);

/* For the creditor, under its lock. Returns false if there is no room without revoking credit. */
bool budget_reserve(struct budget *budget, struct charge *charge, size_t size);

/* Zeros that are charged until budget_free(), which accepts NULL. */
void *budget_alloc(struct budget *budget, size_t size, struct error **error);

/* The same, but it charges `cost`, which includes what the memory keeps alive. */
void *budget_alloc_for(struct budget *budget, size_t size, size_t cost, struct error **error);

/* The same as the first, but it may overdraw. NULL without memory. */
void *budget_alloc_anyway(struct budget *budget, size_t size);

void budget_free(void *memory);
