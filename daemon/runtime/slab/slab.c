/*
 * Each thread caches free objects, and trades them in batches through one *depot* for each size. So
 * freeing an object never looks at its slab. Only a trim sorts objects back into their slabs.
 */
#include "daemon/runtime/slab/slab.h"

#include "daemon/base/lock.h"
#include "daemon/base/worklist.h"

#include <stdlib.h>

enum {
    BATCH = SLAB_PAGE,
    TRIM_SLICE = 32, /* batches or slabs, of which each takes some microseconds */
};

struct free_object {
    _Atomic uint32_t refs;
    struct free_object *next;
    struct free_object *next_batch; /* this and `batch_size` are set in the first of a batch */
    size_t batch_size;
};

static struct {
    struct lock lock;
    struct free_object *batches;
    size_t count;
} depots[SLAB_CLASSES];

/* A thread's free objects of one size. `filling` becomes `full` when it has a whole batch. */
struct cache {
    struct free_object *filling, *full;
    size_t filled;
} __attribute__((aligned(32)));

static _Thread_local struct cache caches[SLAB_CLASSES];
static _Thread_local bool caching;

COLD_PATH static void depot_put(unsigned cache_lines, struct free_object *batch, size_t size)
{
    if (!batch)
        return;
    batch->batch_size = size;
    lock_take(&depots[cache_lines].lock);
    batch->next_batch = depots[cache_lines].batches;
    depots[cache_lines].batches = batch;
    depots[cache_lines].count++;
    lock_drop(&depots[cache_lines].lock);
}

static struct free_object *depot_take(unsigned cache_lines)
{
    lock_take(&depots[cache_lines].lock);
    struct free_object *batch = depots[cache_lines].batches;
    if (batch) {
        depots[cache_lines].batches = batch->next_batch;
        depots[cache_lines].count--;
    }
    lock_drop(&depots[cache_lines].lock);
    return batch;
}

static struct free_object *batch_from_slab(unsigned cache_lines)
{
    void *objects[BATCH];
    size_t size = slab_table_take(cache_lines, objects);
    struct free_object *batch = NULL;
    for (size_t i = size; i-- > 0;) {
        ((struct free_object *)objects[i])->next = batch;
        batch = objects[i];
    }
    if (batch)
        batch->batch_size = size;
    return batch;
}

static void batch_to_slabs(struct free_object *batch)
{
    void *objects[BATCH];
    size_t size = 0;
    for (; batch; batch = batch->next)
        objects[size++] = batch;
    slab_table_put(objects, size);
}

COLD_PATH static bool cache_refill(struct cache *cache, unsigned cache_lines)
{
    if (cache->full) {
        *cache = (struct cache){.filling = cache->full, .filled = BATCH};
        return true;
    }
    struct free_object *batch = depot_take(cache_lines);
    cache->filling = batch ? batch : batch_from_slab(cache_lines);
    cache->filled = cache->filling ? cache->filling->batch_size : 0;
    return cache->filling;
}

COLD_PATH static void cache_flush(unsigned cache_lines)
{
    struct cache *cache = &caches[cache_lines];
    depot_put(cache_lines, cache->filling, cache->filled);
    depot_put(cache_lines, cache->full, BATCH);
    *cache = (struct cache){0};
}

void *slab_alloc(unsigned cache_lines)
{
    debug_assert(cache_lines > 0 && cache_lines < SLAB_CLASSES);
    struct cache *cache = &caches[cache_lines];
    if (unlikely(!cache->filling) && !cache_refill(cache, cache_lines))
        return NULL;
    struct free_object *object = cache->filling;
    cache->filling = object->next;
    cache->filled--;
    if (!caching)
        cache_flush(cache_lines);
    return object;
}

void slab_prefetch(unsigned cache_lines)
{
    const char *next = (const char *)caches[cache_lines].filling;
    if (next)
        prefetch_lines(next, cache_lines);
}

void slab_free(void *object, unsigned cache_lines)
{
    debug_assert(((struct free_object *)object)->refs == 0);
    if (!SLAB_RECYCLES) {
        slab_table_put(&object, 1);
        return;
    }
    struct cache *cache = &caches[cache_lines];
    if (cache->filled == BATCH) {
        depot_put(cache_lines, cache->full, BATCH);
        *cache = (struct cache){.full = cache->filling};
    }
    struct free_object *freed = object;
    freed->next = cache->filling;
    cache->filling = freed;
    cache->filled++;
    if (!caching)
        cache_flush(cache_lines);
}

void slab_thread_init(void)
{
    /* jemalloc sets up a thread at its first use, and crashes if it has no memory then. */
    void *volatile first = malloc(1);
    free(first);
    caching = true;
}

void slab_thread_deinit(void)
{
    caching = false;
    for (unsigned cache_lines = 0; cache_lines < SLAB_CLASSES; cache_lines++)
        cache_flush(cache_lines);
}

/*
 * The trim under way. It takes no more batches than there were when it began, so that it ends under
 * any load.
 */
static struct {
    bool has_begun;
    size_t batches_left[SLAB_CLASSES];
} trim;

static void begin_trim(void)
{
    slab_table_age();
    for (unsigned cache_lines = 0; cache_lines < SLAB_CLASSES; cache_lines++) {
        cache_flush(cache_lines);
        lock_take(&depots[cache_lines].lock);
        trim.batches_left[cache_lines] = depots[cache_lines].count;
        lock_drop(&depots[cache_lines].lock);
    }
}

/*
 * Returns one batch from a depot to its slabs, or false if none is left. A steady load's batches
 * get sorted too: they may be scattered over the slabs of a past burst, and would keep those from
 * ever being empty.
 */
static bool sort_a_batch(void)
{
    for (unsigned cache_lines = 0; cache_lines < SLAB_CLASSES; cache_lines++) {
        struct free_object *batch = trim.batches_left[cache_lines] ? depot_take(cache_lines) : NULL;
        trim.batches_left[cache_lines] = batch ? trim.batches_left[cache_lines] - 1 : 0;
        if (batch) {
            batch_to_slabs(batch);
            return true;
        }
    }
    return false;
}

enum slab_trim slab_trim(void)
{
    if (!trim.has_begun)
        begin_trim();
    enum slab_trim next = SLAB_TRIM_NOW;
    for (unsigned i = 0; i < TRIM_SLICE && next == SLAB_TRIM_NOW; i++)
        if (!sort_a_batch())
            next = slab_table_free_stale();
    trim.has_begun = next == SLAB_TRIM_NOW;
    return next;
}
