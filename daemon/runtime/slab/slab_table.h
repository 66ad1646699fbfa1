/*
 * The slabs that hold jobs and futures. Listings walk them while workers allocate and free, so a
 * job's path keeps no list of jobs.
 *
 * An object begins with an atomic 32-bit count of references, which is 0 while it is free, so the
 * walk may try any slot's count. The allocating thread sets the count, with release order, once the
 * object can be looked at, and never writes it otherwise. Nothing else may touch a freed object,
 * since its slab may have gone back to Linux.
 *
 * Each slab begins with a filter of the ids that were added to it since it was last empty, so a
 * search skips most slabs. An object that has an id keeps it at SLAB_ID_OFFSET.
 */
#pragma once

#include "daemon/base/id.h"
#include "daemon/runtime/slab/blocks.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Whether freed memory is used again. Under AddressSanitizer that would hide misuse. */
#if defined(__SANITIZE_ADDRESS__)
#define SLAB_RECYCLES false
#elif defined(__has_feature)
#define SLAB_RECYCLES !__has_feature(address_sanitizer)
#else
#define SLAB_RECYCLES true
#endif

enum {
    SLAB_OBJECT_MAX = 2048,
    SLAB_PAGE = 64, /* the most objects that slab_collect() returns */
    SLAB_HEAD_SIZE = 4 * CACHE_LINE,
    SLAB_ID_OFFSET = 8,
};

static inline void *slab_head_of(void *object)
{
    return (char *)object - (SLAB_RECYCLES ? (uintptr_t)object % BLOCK_SIZE : SLAB_HEAD_SIZE);
}

/*
 * Adds an id to the filter of the object's slab, before the object gets its first reference. This
 * seldom writes, so cores can share the filter's cache line.
 */
static inline void slab_add_id(void *object, phl_id id)
{
    _Atomic uint64_t *word = (_Atomic uint64_t *)slab_head_of(object) + id_filter_word(id);
    if (unlikely(!(atomic_load_explicit(word, memory_order_relaxed) >> id_filter_shift(id) & 1)))
        atomic_fetch_or_explicit(word, UINT64_C(1) << id_filter_shift(id), memory_order_relaxed);
}

/* When to call slab_trim() again. */
enum slab_trim {
    SLAB_TRIM_NOW,   /* this trim is not over */
    SLAB_TRIM_LATER, /* the next one will free slabs, unless they are needed before */
    SLAB_TRIM_DONE,  /* not until more objects have been freed */
};

/* Takes a reference unless the last one has gone. */
static inline bool ref_if_alive(_Atomic uint32_t *refs)
{
    uint32_t count = atomic_load_explicit(refs, memory_order_relaxed);
    while (count > 0)
        if (atomic_compare_exchange_weak_explicit(refs, &count, count + 1, memory_order_acquire,
                                                  memory_order_relaxed))
            return true;
    return false;
}

/* Narrows a walk. All zeros finds every object. */
struct slab_search {
    const struct id_filter *ids; /* if set, skip the slabs that have none of these ids */
    phl_id id;                   /* if set, skip the objects with another id */
};

/*
 * Takes a reference to each of the next live objects and returns how many, which may be none.
 * *cursor starts at 0 and is 0 again after the last page.
 */
size_t slab_collect(size_t *cursor, struct slab_search search, void *objects[SLAB_PAGE]);

/*
 * The rest is for slab.c, on any thread. A free object that is in no thread's cache and in no depot
 * is *spare*. A slab is empty when all its objects are spare.
 */

enum {
    SLAB_CLASSES = SLAB_OBJECT_MAX / CACHE_LINE + 1 /* by the size in cache lines */
};

/* Takes spare objects, in address order. Returns how many, which is 0 without memory. */
size_t slab_table_take(unsigned cache_lines, void *objects[SLAB_PAGE]);

/* Makes free objects spare. */
void slab_table_put(void *const *objects, size_t count);

/* From now on, the slabs that are empty count as stale, until they are used. */
void slab_table_age(void);

/*
 * Frees one stale slab and returns SLAB_TRIM_NOW. If there is none, it returns SLAB_TRIM_LATER if
 * there will be one after slab_table_age(), and else SLAB_TRIM_DONE.
 */
enum slab_trim slab_table_free_stale(void);
