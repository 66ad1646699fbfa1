/*
 * Where the bytes of one user's values come from. The daemon's store, a host and the unit tests
 * each implement this. Any thread may call it.
 */
#pragma once

#include "daemon/base/budget.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

/*
 * No block lies in the first bytes of a store. Empty contents point there, and a host cannot touch
 * them. This is a huge page, so that the blocks begin at one.
 */
enum {
    STORAGE_GUARD = 2 << 20
};

struct storage {
    /*
     * Returns `size` zeros, aligned to 64 bytes and with room for red zones around them. `size` is
     * not 0, and `node` is as in struct value. It fails only with error_store_full().
     */
    void *(*alloc)(struct storage *storage, size_t size, unsigned node, struct error **error);
    void (*free)(struct storage *storage, void *block, size_t size);
    /* Whether a block allocated for one size also serves, and can be freed as, the other. */
    bool (*fits)(struct storage *storage, size_t size, size_t new_size);
    /*
     * Resizing in place. `may_refit` says whether a block's addresses suffice for the new size.
     * `resize_in_place` then gives it the pages, or returns false if the store is full. Both may be
     * NULL.
     */
    bool (*can_resize_in_place)(size_t size, size_t new_size);
    bool (*resize_in_place)(struct storage *storage, void *block, size_t size, size_t new_size);
    char *base;           /* other processes know a block by its offset from here */
    char *read_base;      /* the mapping for kernels that read, which in a host is read-only */
    atomic_size_t values; /* how many plain values exist; value.c counts them */
    struct budget budget; /* of the same user */
};
