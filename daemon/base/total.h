/*
 * The memory that the daemon holds for all users together: the limit "total". It is one counter,
 * which any thread may use. The stores' pages and the slabs are added as they are taken. Budgets
 * and credit change too often for that, and are added in steps of TOTAL_STEP.
 *
 * Before anyone is refused, all users' credit is revoked. Values stop a little below the limit, so
 * that jobs on them still run. Past the limit, each user may still have GUARANTEED_MEMORY bytes of
 * bookkeeping and GUARANTEED_JOBS jobs.
 */
#pragma once

#include "daemon/base/credit_source.h"
#include "daemon/base/limits.h"

enum {
    TOTAL_STEP = 64 << 10,
    GUARANTEED_MEMORY = 4 << 20,
    GUARANTEED_JOBS = 1 << 14,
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

/* Revokes the unspent credit of all users. The caller holds no credit source's lock. */
void total_revoke_credit(void);

/* Whether `size` more bytes do not fit, even after all credit has been revoked. */
static inline bool total_lacks_room(size_t size)
{
    if (total_has_room(size))
        return false;
    total_revoke_credit();
    return !total_has_room(size);
}

/* Adds a source to those that total_revoke_credit() visits. */
void total_add_credit_source(struct credit_source *credit_source);

/* Removes them all. No other thread may be left. */
void total_forget_credit_sources(void);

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

/* Whether the total is so far past the limit that refusing no longer bounds the memory. */
static inline bool total_is_far_over_limit(void)
{
    return total_used() > limit_of(DAEMON_TOTAL) + limit_of(DAEMON_TOTAL) / 8;
}

/*
 * Keeps the total within TOTAL_STEP of an amount that changes too often to touch the shared counter
 * each time. `*counted` is how much of the amount the total includes.
 */
static inline void total_follow(atomic_size_t *counted, size_t amount)
{
    size_t before = atomic_load_explicit(counted, memory_order_relaxed);
    if (unlikely(amount > before + TOTAL_STEP || before > amount + TOTAL_STEP))
        total_add(amount - atomic_exchange_explicit(counted, amount, memory_order_relaxed));
}
