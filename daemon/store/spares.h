/*
 * A cache of freed blocks of the smallest sizes. jemalloc has no thread cache in a store, and with
 * red zones few blocks fill one of its slabs. So without this, values that come and go would keep
 * it making and freeing slabs. Any thread may call these. All zeros is empty.
 */
#pragma once

#include "daemon/base/lock.h"

enum {
    SPARE_STEP = 64,
    SPARE_CHARGE_MOST = 512,
    SPARE_CHARGE_LEAST = 128,
    SPARE_BYTES = 1 << 20, /* of each size; a client's ring brings about so many at a time */
};

struct spare_stack {
    struct lock lock;
    atomic_uint count; /* it changes under the lock */
    char *blocks[SPARE_BYTES / SPARE_CHARGE_LEAST];
};

struct spares {
    struct spare_stack stacks[(SPARE_CHARGE_MOST - SPARE_CHARGE_LEAST) / SPARE_STEP + 1];
};

/* Takes a block of that charge, with its old bytes, or returns NULL. */
static inline char *spares_take(struct spares *spares, size_t charge)
{
    if (charge > SPARE_CHARGE_MOST)
        return NULL;
    struct spare_stack *stack = &spares->stacks[(charge - SPARE_CHARGE_LEAST) / SPARE_STEP];
    lock_take(&stack->lock);
    unsigned count = atomic_load_explicit(&stack->count, memory_order_relaxed);
    char *block = count > 0 ? stack->blocks[--count] : NULL;
    atomic_store_explicit(&stack->count, count, memory_order_relaxed);
    lock_drop(&stack->lock);
    return block;
}

/* Returns whether it has kept the block. */
static inline bool spares_keep(struct spares *spares, char *block, size_t charge)
{
    if (charge > SPARE_CHARGE_MOST)
        return false;
    struct spare_stack *stack = &spares->stacks[(charge - SPARE_CHARGE_LEAST) / SPARE_STEP];
    lock_take(&stack->lock);
    unsigned count = atomic_load_explicit(&stack->count, memory_order_relaxed);
    bool has_room = (count + 1) * charge <= SPARE_BYTES;
    if (has_room)
        stack->blocks[count++] = block;
    atomic_store_explicit(&stack->count, count, memory_order_relaxed);
    lock_drop(&stack->lock);
    return has_room;
}

/* The sum of the cached blocks' charges. */
static inline size_t spares_size(struct spares *spares)
{
    size_t size = 0;
    struct spare_stack *stack = spares->stacks;
    for (size_t charge = SPARE_CHARGE_LEAST; charge <= SPARE_CHARGE_MOST; charge += SPARE_STEP)
        size += charge * atomic_load_explicit(&stack++->count, memory_order_relaxed);
    return size;
}
