/* How many bytes a block takes in the store. Hosts need this too, and do not link jemalloc. */
#pragma once

#include "daemon/runtime/value/red_zones.h"
#include "daemon/runtime/value/storage.h"

/*
 * A small block holds the red zones beside the value, so the smallest takes 128 bytes. From
 * STORE_LARGE on, the red zones lie in the page that jemalloc adds to each extent, so that a power
 * of two does not move up to the next size class.
 */
enum {
    STORE_SMALL_MOST = 224 << 10,
    STORE_LARGE = 256 << 10,
    STORE_LARGE_STEP = 4096, /* the least step; larger sizes have 256 for each power of two */
};

/* jemalloc's size classes for an alignment of 64: four for each power of two. */
static inline size_t store_size_class(size_t size)
{
    size_t step = size <= 256 ? 64 : (size_t)1 << (61 - __builtin_clzll(size - 1));
    return (size + step - 1) & ~(step - 1);
}

/* The charge for a value of `size` > 0 bytes. One block serves all sizes with the same charge. */
static inline size_t store_charge_for(size_t size)
{
    if (size <= STORE_SMALL_MOST - RED_ZONE_BEFORE - RED_ZONE_AFTER)
        return store_size_class(RED_ZONE_BEFORE + size + RED_ZONE_AFTER);
    if (size <= STORE_LARGE)
        return STORE_LARGE;
    size_t step = (size_t)1 << (55 - __builtin_clzll(size - 1));
    step = step > STORE_LARGE_STEP ? step : STORE_LARGE_STEP;
    return (size + step - 1) & ~(step - 1);
}

/* The `fits` and `may_refit` of a struct storage. */

static inline bool store_block_fits(struct storage *storage, size_t size, size_t new_size)
{
    (void)storage;
    return store_charge_for(size) == store_charge_for(new_size);
}

static inline bool store_block_can_resize_in_place(size_t size, size_t new_size)
{
    return size > STORE_LARGE && new_size > STORE_LARGE &&
           store_size_class(size) == store_size_class(new_size);
}
