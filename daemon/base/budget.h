/*
 * The daemon's own memory that one user has caused it to take: the limit "memory". Whatever has a
 * size or a number that no other limit bounds is charged here, from any thread.
 *
 * What cannot be turned down without hiding a failure, such as the place of a refused job in a
 * queue, overdraws the budget. New jobs are refused for as long as that lasts.
 */
#pragma once

#include "daemon/base/creditor.h"
#include "daemon/base/error.h"
#include "daemon/base/total.h"

struct budget {
    atomic_size_t used;        /* with the credit that clients hold */
    atomic_size_t counted;     /* of that, in the total */
    struct creditor *creditor; /* of this and of the user's store, or NULL */
    /* In a host: hears of each change, and says whether the user's whole budget has room. */
    bool (*report)(void);
};

/* Bytes that are charged already, and that this thread's next charges come out of. */
extern _Thread_local size_t budget_prepaid;

static inline size_t budget_used(struct budget *budget)
{
    return atomic_load_explicit(&budget->used, memory_order_relaxed);
}

/* Follows each change of `used`. */
static inline void budget_tell_total(struct budget *budget)
{
    total_follow(&budget->counted, budget_used(budget));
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

static inline void budget_overdraw(struct budget *budget, size_t size)
{
    if (budget_used(budget) + size > limit_of(USER_MEMORY))
        creditor_revoke(budget->creditor);
    atomic_fetch_add_explicit(&budget->used, size, memory_order_relaxed);
    budget_tell_total(budget);
    if (budget->report)
        budget->report();
}

static inline void budget_refund(struct budget *budget, size_t size)
{
    atomic_fetch_sub_explicit(&budget->used, size, memory_order_relaxed);
    budget_tell_total(budget);
    if (budget->report)
        budget->report();
}

/* False, with the shortage noted, if it does not fit. */
bool budget_charge(struct budget *budget, size_t size);

/* Zeros that are charged until budget_free(), which accepts NULL. The second may overdraw. */
void *budget_alloc(struct budget *budget, size_t size);
void *budget_alloc_anyway(struct budget *budget, size_t size);

/* The same as the first, but it charges `cost`, which includes what the memory keeps alive. */
void *budget_alloc_for(struct budget *budget, size_t size, size_t cost);

void budget_free(void *memory);

/* Notes for shortage() that this thread has run into a limit of the user. */
void shortage_note(enum limit limit);

/*
 * Why this thread could not make something: -ENOBUFS for the limit that it noted, or else -ENOMEM.
 * It forgets the note. The words last until the next call.
 */
struct refusal shortage(void);
