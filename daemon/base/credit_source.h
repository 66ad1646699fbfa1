/*
 * *Credit* is room in a user's store and budget that is charged in advance, so that a client can
 * make small values and outcomes without asking (session/credit.h grants it). This is what the
 * store and the budget need to know of it: whoever finds no room revokes the unspent credit and
 * tries again, so credit never causes a refusal.
 */
#pragma once

#include "daemon/base/lock.h"

#include <stddef.h>

struct credit_source {
    struct lock lock; /* held to grant or revoke credit; no other lock is taken under it */
    /* Refunds all unspent credit, and is called under the lock. */
    void (*revoke)(struct credit_source *credit_source);
    /* The credit for the store; it changes under the lock. */
    atomic_size_t store_bytes;
    struct credit_source *next; /* in total.c's list of all users' sources */
};

/* Adds `size` to `*used` and returns true, unless the sum would be above `limit`. */
static inline bool charge_within(atomic_size_t *used, size_t size, size_t limit)
{
    size_t before = atomic_load_explicit(used, memory_order_relaxed);
    do {
        if (before > limit || size > limit - before)
            return false;
    } while (!atomic_compare_exchange_weak_explicit(used, &before, before + size,
                                                    memory_order_relaxed, memory_order_relaxed));
    return true;
}

/* Revokes the user's unspent credit. Accepts NULL. */
static inline void credit_source_revoke(struct credit_source *credit_source)
{
    if (!credit_source)
        return;
    lock_take(&credit_source->lock);
    credit_source->revoke(credit_source);
    lock_drop(&credit_source->lock);
}

/*
 * Takes `size` out of `*prepaid`, which `*used` includes already. If `*prepaid` is too small, it
 * adds `size` to `*used` instead, and revokes credit if that makes room. Returns false if `size`
 * does not fit within `limit`. The credit source may be NULL.
 */
static inline bool credit_source_charge(struct credit_source *credit_source, size_t *prepaid,
                                        atomic_size_t *used, size_t size, size_t limit)
{
    if (size <= *prepaid) {
        *prepaid -= size;
        return true;
    }
    bool fits = charge_within(used, size, limit);
    if (fits || !credit_source)
        return fits;
    lock_take(&credit_source->lock);
    credit_source->revoke(credit_source);
    fits = charge_within(used, size, limit);
    lock_drop(&credit_source->lock);
    return fits;
}
