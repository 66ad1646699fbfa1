/*
 * Room in a user's store and budget can be charged in advance, as credit for clients. Whoever finds
 * no room has that credit revoked and tries again, so credit never causes a shortage.
 */
#pragma once

#include "daemon/base/lock.h"

#include <stddef.h>

struct creditor {
    struct lock lock; /* no credit is granted without it, and no other lock is taken under it */
    void (*revoke)(struct creditor *creditor); /* under the lock: refunds all that is unspent */
    atomic_size_t store_bytes;                 /* of credit; it changes under the lock */
    struct creditor *next;                     /* of all: see total.h */
};

/* Adds `size` to `*used`, unless the sum is above `limit`. */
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

/* Accepts NULL. */
static inline void creditor_revoke(struct creditor *creditor)
{
    if (!creditor)
        return;
    lock_take(&creditor->lock);
    creditor->revoke(creditor);
    lock_drop(&creditor->lock);
}

/*
 * Takes `size` out of `*prepaid`, which is part of `*used` already. If that is too little, it
 * charges
 * `*used`, and revokes credit if it must. `creditor` may be NULL.
 */
static inline bool creditor_charge(struct creditor *creditor, size_t *prepaid, atomic_size_t *used,
                                   size_t size, size_t limit)
{
    if (size <= *prepaid) {
        *prepaid -= size;
        return true;
    }
    bool fits = charge_within(used, size, limit);
    if (fits || !creditor)
        return fits;
    lock_take(&creditor->lock);
    creditor->revoke(creditor);
    fits = charge_within(used, size, limit);
    lock_drop(&creditor->lock);
    return fits;
}
