/* Where the bytes of one user's values come from. Any thread may call these. */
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
     * `size` zeros aligned to 64 bytes, with room for red zones around them. It fails only with
     * error_store_full(). `size` is not 0. `node` is as in a value.
     */
    void *(*alloc)(struct storage *storage, size_t size, unsigned node, struct error **error);
    void (*free)(struct storage *storage, void *block, size_t size);
    /* Whether a block allocated for one size also serves, and can be freed as, the other. */
    bool (*fits)(struct storage *storage, size_t size, size_t new_size);
    /*
     * Whether a block has the addresses for another size, and then giving it the pages for that
     * where it is, which fails when the store is full. Both may be NULL.
     */
    bool (*may_refit)(size_t size, size_t new_size);
    bool (*refit)(struct storage *storage, void *block, size_t size, size_t new_size);
    char *base;           /* clients know a block by its distance from here */
    char *read_base;      /* the mapping for kernels that read, which in a host is read-only */
    atomic_size_t values; /* how many exist; the core counts them */
    struct budget budget; /* of the same user */
};
