/*
 * Memory for jobs and other outcomes, which can be walked while workers allocate and free.
 *
 * An object begins with an atomic 32-bit count of references, which is 0 while it is free, so the
 * walk may try any slot's count. The allocating thread sets the count, with release order, once the
 * object can be looked at, and never writes it otherwise. Nothing else may touch a freed object,
 * since its slab may have gone back to Linux.
 *
 * Each slab begins with a filter of the ids that were noted in it since it was last empty, so a
 * search passes over most slabs. An object that has an id keeps it at SLAB_ID_OFFSET.
 */
#pragma once

#include "daemon/core/blocks.h"
#include "daemon/core/id.h"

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
    SLAB_GRAIN = 64,
    SLAB_OBJECT_MAX = 2048,
    SLAB_PAGE = 64, /* the most objects that slab_collect() returns */
    SLAB_HEAD_SIZE = 4 * SLAB_GRAIN,
    SLAB_ID_OFFSET = 8,
};

static inline void *slab_head_of(void *object)
{
    return (char *)object - (SLAB_RECYCLES ? (uintptr_t)object % BLOCK_SIZE : SLAB_HEAD_SIZE);
}

/* Before the object gets its first reference. It seldom writes, so cores share the line. */
static inline void slab_note_id(void *object, phl_id id)
{
    _Atomic uint64_t *word = (_Atomic uint64_t *)slab_head_of(object) + id_filter_word(id);
    if (unlikely(!(atomic_load_explicit(word, memory_order_relaxed) >> id_filter_shift(id) & 1)))
        atomic_fetch_or_explicit(word, UINT64_C(1) << id_filter_shift(id), memory_order_relaxed);
}

/* A thread between these two calls keeps free objects to itself. Any thread may allocate. */
void slab_thread_init(void);
void slab_thread_deinit(void);

/* Both take the size in grains. The object is aligned to one, and is not zeroed. */
void *slab_alloc(unsigned grains);
void slab_free(void *object, unsigned grains);

/* Starts to fetch the object that this thread would get next. */
void slab_prefetch(unsigned grains);

/* When to call slab_trim() again. */
enum slab_trim {
    SLAB_TRIM_NOW,   /* this trim is not over */
    SLAB_TRIM_LATER, /* the next one will free slabs, unless they are needed before */
    SLAB_TRIM_DONE,  /* once more objects have been freed */
};

/*
 * Does a short slice of a trim, which frees the slabs that have been empty since the one before.
 * For one thread at a time.
 */
enum slab_trim slab_trim(void);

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

/* What a walk may pass over. All zeros is nothing. */
struct slab_search {
    const struct id_filter *noted; /* the slabs in which none of these was noted */
    phl_id id;                     /* the objects with another id */
};

/*
 * Takes a reference to each of the next live objects and returns how many, which may be none.
 * *cursor starts at 0 and is 0 again after the last page.
 */
size_t slab_collect(size_t *cursor, struct slab_search search, void *objects[SLAB_PAGE]);
