/*
 * A budget counts the daemon's own memory that one user has caused it to take: the limit "memory".
 * Whatever has a size or a number that no other limit bounds is charged here, from any thread.
 *
 * Some allocations cannot be refused without hiding a failure. A refused job, for example, must
 * still take its turn in its queues. Those *overdraw* the budget, and new jobs are refused for as
 * long as it is overdrawn.
 */
#pragma once

#include "daemon/base/charge.h"
#include "daemon/base/credit_source.h"
#include "daemon/base/error.h"
#include "daemon/base/total.h"

struct budget {
    struct meter meter;                  /* includes the credit that clients hold */
    atomic_size_t counted;               /* how much of the meter the total includes */
    struct credit_source *credit_source; /* for this and the user's store; or NULL */
    /* Set in a host. It is called after each change, and returns whether the user has room. */
    bool (*report)(void);
};

/* Bytes that a client has paid for with credit. This thread's next charges use them first. */
extern _Thread_local struct charge budget_prepaid;

/* Makes an empty budget, with no credit source and no `report`. */
void budget_init(struct budget *budget);

static inline size_t budget_used(struct budget *budget)
{
    return meter_read(&budget->meter);
}

/* Whether the limit "total" keeps this user from taking `size` more bytes. */
static inline bool budget_exceeds_total(struct budget *budget, size_t size)
{
    return budget_used(budget) + size > GUARANTEED_MEMORY && total_lacks_room(size) &&
           budget_used(budget) + size > GUARANTEED_MEMORY; /* again, now that credit is revoked */
}

/* Whether the user is past the limit "memory" or "total", so that new jobs must be refused. */
static inline bool budget_is_overdrawn(struct budget *budget)
{
    return budget_used(budget) > limit_of(USER_MEMORY) || budget_exceeds_total(budget, 0) ||
           (budget->report && !budget->report());
}

/* Whether refusing no longer bounds the memory. A session that adds to it now is ended. */
static inline bool budget_is_far_over_limit(struct budget *budget)
{
    return budget_used(budget) > limit_of(USER_MEMORY) + (64 << 20) ||
           (budget_used(budget) > GUARANTEED_MEMORY && total_is_far_over_limit());
}

/* The limit that an overdrawn budget is past. */
static inline enum limit budget_limit_passed(struct budget *budget)
{
    bool is_own = budget_used(budget) > limit_of(USER_MEMORY) || total_has_room(0);
    return is_own ? USER_MEMORY : DAEMON_TOTAL;
}

/* The next three functions add `size` to `charge`, which is all zeros or on this budget. */

/* Fails if `size` does not fit within the limits "memory" and "total". */
MUST_USE struct error *budget_charge(struct budget *budget, struct charge *charge, size_t size);

/* Never fails, and exceeds the limits if it must. */
void budget_overdraw(struct budget *budget, struct charge *charge, size_t size);

/* Reserves room for credit, under the credit source's lock. Returns false if there is none. */
bool budget_reserve(struct budget *budget, struct charge *charge, size_t size);

/* Allocates zeroed memory that is charged to the budget until budget_free(). */
void *budget_alloc(struct budget *budget, size_t size, struct error **error);

/* Like budget_alloc(), but charges `cost`, which includes what the memory keeps alive. */
void *budget_alloc_for(struct budget *budget, size_t size, size_t cost, struct error **error);

/* Like budget_alloc(), but overdraws if it must. Returns NULL without memory. */
void *budget_alloc_anyway(struct budget *budget, size_t size);

/* Frees memory from one of the three functions above, and refunds it. Accepts NULL. */
void budget_free(void *memory);
