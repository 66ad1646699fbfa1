/*
 * The memory that the daemon holds for all users together: the limit "total". It counts the pages
 * of the stores, the slabs of jobs, and each user's budget and credit. Any thread may call these.
 *
 * Values stop a little below the limit, so that jobs on them still run. Past the limit, a user who
 * has only a modest number of jobs and little bookkeeping is still served.
 */
#pragma once

#include "daemon/base/creditor.h"
#include "daemon/base/limits.h"

enum {
    TOTAL_STEP = 64 << 10,
    MODEST_MEMORY = 4 << 20,
    MODEST_JOBS = 1 << 14,
};

extern atomic_size_t total_bytes;

static inline size_t total_used(void)
{
    return atomic_load_explicit(&total_bytes, memory_order_relaxed);
}

static inline void total_add(size_t size)
{
    atomic_fetch_add_explicit(&total_bytes, size, memory_order_relaxed);
}

static inline void total_subtract(size_t size)
{
    atomic_fetch_sub_explicit(&total_bytes, size, memory_order_relaxed);
}

static inline bool total_has_room(size_t size)
{
    return total_used() + size <= limit_of(DAEMON_TOTAL);
}

/* Revokes the unspent credit of all users. The caller holds no creditor's lock. */
void total_revoke_credit(void);

/* Whether there is no room for so much, even without credit. */
static inline bool total_is_short(size_t size)
{
    if (total_has_room(size))
        return false;
    total_revoke_credit();
    return !total_has_room(size);
}

/* A creditor counts from the first call on. The second is for when no other thread is left. */
void total_add_creditor(struct creditor *creditor);
void total_forget_creditors(void);

static inline size_t total_limit_for_values(void)
{
    return limit_of(DAEMON_TOTAL) - limit_of(DAEMON_TOTAL) / 16;
}

static inline size_t total_room_for_values(void)
{
    size_t used = total_used();
    size_t limit = total_limit_for_values();
    return used < limit ? limit - used : 0;
}

/* By so much that refusing is no longer enough. */
static inline bool total_is_overrun(void)
{
    return total_used() > limit_of(DAEMON_TOTAL) + limit_of(DAEMON_TOTAL) / 8;
}

/*
 * For an amount that changes too often to touch what all users share each time. `*counted` is what
 * the total has of it, which follows in steps.
 */
static inline void total_follow(atomic_size_t *counted, size_t amount)
{
    size_t before = atomic_load_explicit(counted, memory_order_relaxed);
    if (unlikely(amount > before + TOTAL_STEP || before > amount + TOTAL_STEP))
        total_add(amount - atomic_exchange_explicit(counted, amount, memory_order_relaxed));
}
