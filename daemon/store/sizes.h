/* What a block takes in the store. Hosts need this too, and do not link jemalloc. */
#pragma once

#include <stddef.h>

/*
 * jemalloc's size classes for an alignment of 64: four for each power of two. One block serves for
 * all sizes that take the same.
 */
static inline size_t store_charge_for(size_t size)
{
    size_t step = size <= 256 ? 64 : (size_t)1 << (61 - __builtin_clzll(size - 1));
    return (size + step - 1) & ~(step - 1);
}
