/*
 * Free objects move between threads in batches, through one depot for each size, and nobody asks
 * which slab they are from. Only a trim sorts them back into their slabs.
 */
#include "daemon/core/slab.h"

#include "daemon/core/defer.h"
#include "daemon/core/lock.h"
#include "daemon/core/slab_table.h"

#include <stdlib.h>

enum {
    BATCH = SLAB_PAGE,
    TRIM_SLICE = 32, /* batches or slabs, of which each takes some microseconds */
};

struct free_object {
    _Atomic uint32_t refs;
    struct free_object *next;
    struct free_object *next_batch; /* these two in the first of a batch in the depot */
    size_t batch_size;
};

static struct {
    struct lock lock;
    struct free_object *batches;
    size_t count;
} depots[SLAB_CLASSES];

/* Frees fill `filling`, which replaces `full` when it has a whole batch. */
struct cache {
    struct free_object *filling, *full;
    size_t filled;
} __attribute__((aligned(32)));

static _Thread_local struct cache caches[SLAB_CLASSES];
static _Thread_local bool caching;

COLD_PATH static void depot_put(unsigned grains, struct free_object *batch, size_t size)
{
    if (!batch)
        return;
    batch->batch_size = size;
    lock_take(&depots[grains].lock);
    batch->next_batch = depots[grains].batches;
    depots[grains].batches = batch;
    depots[grains].count++;
    lock_drop(&depots[grains].lock);
}

static struct free_object *depot_take(unsigned grains)
{
    lock_take(&depots[grains].lock);
    struct free_object *batch = depots[grains].batches;
    if (batch) {
        depots[grains].batches = batch->next_batch;
        depots[grains].count--;
    }
    lock_drop(&depots[grains].lock);
    return batch;
}

static struct free_object *batch_from_slab(unsigned grains)
{
    void *objects[BATCH];
    size_t size = slab_table_take(grains, objects);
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

COLD_PATH static bool cache_refill(struct cache *cache, unsigned grains)
{
    if (cache->full) {
        *cache = (struct cache){.filling = cache->full, .filled = BATCH};
        return true;
    }
    struct free_object *batch = depot_take(grains);
    cache->filling = batch ? batch : batch_from_slab(grains);
    cache->filled = cache->filling ? cache->filling->batch_size : 0;
    return cache->filling;
}

COLD_PATH static void cache_flush(unsigned grains)
{
    struct cache *cache = &caches[grains];
    depot_put(grains, cache->filling, cache->filled);
    depot_put(grains, cache->full, BATCH);
    *cache = (struct cache){0};
}

void *slab_alloc(unsigned grains)
{
    struct cache *cache = &caches[grains];
    if (unlikely(!cache->filling) && !cache_refill(cache, grains))
        return NULL;
    struct free_object *object = cache->filling;
    cache->filling = object->next;
    cache->filled--;
    if (!caching)
        cache_flush(grains);
    return object;
}

void slab_prefetch(unsigned grains)
{
    const char *next = (const char *)caches[grains].filling;
    if (next)
        prefetch_lines(next, grains);
}

void slab_free(void *object, unsigned grains)
{
    if (!SLAB_RECYCLES) {
        slab_table_put(&object, 1);
        return;
    }
    struct cache *cache = &caches[grains];
    if (cache->filled == BATCH) {
        depot_put(grains, cache->full, BATCH);
        *cache = (struct cache){.full = cache->filling};
    }
    struct free_object *freed = object;
    freed->next = cache->filling;
    cache->filling = freed;
    cache->filled++;
    if (!caching)
        cache_flush(grains);
}

void slab_thread_init(void)
{
    /* jemalloc crashes if it has no memory when it sets up a thread, which it does at first use. */
    void *volatile first = malloc(1);
    free(first);
    caching = true;
}

void slab_thread_deinit(void)
{
    caching = false;
    for (unsigned grains = 0; grains < SLAB_CLASSES; grains++)
        cache_flush(grains);
}

/* It takes no more batches than there were when it began, so that it ends beside any load. */
static struct {
    bool has_begun;
    size_t batches_left[SLAB_CLASSES];
} trim;

static void begin_trim(void)
{
    slab_table_age();
    for (unsigned grains = 0; grains < SLAB_CLASSES; grains++) {
        cache_flush(grains);
        lock_take(&depots[grains].lock);
        trim.batches_left[grains] = depots[grains].count;
        lock_drop(&depots[grains].lock);
    }
}

/*
 * Batches that are in use get sorted too. They may be scattered over the slabs of a past burst,
 * and would keep those from ever being empty.
 */
static bool sort_a_batch(void)
{
    for (unsigned grains = 0; grains < SLAB_CLASSES; grains++) {
        struct free_object *batch = trim.batches_left[grains] ? depot_take(grains) : NULL;
        trim.batches_left[grains] = batch ? trim.batches_left[grains] - 1 : 0;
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
            next = slab_table_shed();
    trim.has_begun = next == SLAB_TRIM_NOW;
    return next;
}
