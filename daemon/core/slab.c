/*
 * Free objects move between threads in batches, through one depot for each size. Under
 * AddressSanitizer a slab is one object from malloc, freed at once, so that misuse still shows.
 */
#include "daemon/core/slab.h"

#include "daemon/core/defer.h"
#include "daemon/core/lock.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

enum {
    BATCH = SLAB_PAGE,
    SLAB_OBJECTS = SLAB_RECYCLES ? BATCH : 1,
    SLABS_PER_PAGE = 16 * BATCH / SLAB_OBJECTS, /* that are looked at, if they are empty */
    CHUNK_SIZE = 2 << 20,
    CLASSES = SLAB_OBJECT_MAX / SLAB_GRAIN + 1,
};

struct free_object {
    _Atomic uint32_t refs;
    struct free_object *next;
    struct free_object *next_batch; /* these two in the first of a batch in the depot */
    size_t batch_size;
};

/* The first grain of a slab. Its objects follow. */
struct slab {
    size_t index;
    size_t object_size;
};

/* A used entry has a slab. An unused one is on a chain. */
struct entry {
    struct slab *slab;
    size_t next_unused;
};

static struct {
    pthread_mutex_t mutex;
    struct entry *entries;
    size_t count, capacity;
    size_t first_unused; /* an index plus one */
    char *chunk;
    size_t chunk_left;
} table = {.mutex = PTHREAD_MUTEX_INITIALIZER};

static struct {
    struct lock lock;
    struct free_object *batches;
} depots[CLASSES];

/* Frees fill `filling`, which replaces `full` when it has a whole batch. */
struct cache {
    struct free_object *filling, *full;
    size_t filled;
} __attribute__((aligned(32)));

static _Thread_local struct cache caches[CLASSES];
static _Thread_local bool caching;

static struct free_object *object_at(struct slab *slab, size_t index)
{
    return (struct free_object *)((char *)slab + SLAB_GRAIN + index * slab->object_size);
}

static bool table_reserve(void)
{
    if (table.first_unused || table.count < table.capacity)
        return true;
    size_t capacity = 2 * table.capacity + BATCH;
    struct entry *entries = reallocarray(table.entries, capacity, sizeof *entries);
    if (!entries)
        return false;
    table.entries = entries;
    table.capacity = capacity;
    return true;
}

static void table_add(struct slab *slab)
{
    if (table.first_unused) {
        slab->index = table.first_unused - 1;
        table.first_unused = table.entries[slab->index].next_unused;
    } else {
        slab->index = table.count++;
    }
    table.entries[slab->index].slab = slab;
}

/* Slabs lie end to end, since malloc() would round each up by as much as a quarter. */
static void *carve(size_t size)
{
    if (table.chunk_left < size) {
        char *chunk = aligned_alloc(CHUNK_SIZE, CHUNK_SIZE);
        if (!chunk)
            return NULL;
        madvise(chunk, CHUNK_SIZE, MADV_HUGEPAGE); /* a fault costs as much as ten jobs */
        table.chunk = chunk;
        table.chunk_left = CHUNK_SIZE;
    }
    table.chunk_left -= size;
    return table.chunk + table.chunk_left;
}

/* Returns the new slab's objects as a list. */
static struct free_object *slab_new(unsigned grains)
{
    size_t object_size = (size_t)grains * SLAB_GRAIN;
    size_t size = SLAB_GRAIN + SLAB_OBJECTS * object_size;
    struct slab *slab = NULL;
    pthread_mutex_lock(&table.mutex);
    if (table_reserve())
        slab = SLAB_RECYCLES ? carve(size) : aligned_alloc(SLAB_GRAIN, size);
    if (slab) {
        slab->object_size = object_size;
        for (size_t i = 0; i < SLAB_OBJECTS; i++) {
            atomic_init(&object_at(slab, i)->refs, 0);
            object_at(slab, i)->next = i + 1 < SLAB_OBJECTS ? object_at(slab, i + 1) : NULL;
        }
        table_add(slab);
    }
    pthread_mutex_unlock(&table.mutex);
    return slab ? object_at(slab, 0) : NULL;
}

static void slab_delete(struct slab *slab)
{
    pthread_mutex_lock(&table.mutex);
    table.entries[slab->index] = (struct entry){.next_unused = table.first_unused};
    table.first_unused = slab->index + 1;
    pthread_mutex_unlock(&table.mutex);
    free(slab);
}

COLD_PATH static void depot_put(unsigned grains, struct free_object *batch, size_t size)
{
    if (!batch)
        return;
    batch->batch_size = size;
    lock_take(&depots[grains].lock);
    batch->next_batch = depots[grains].batches;
    depots[grains].batches = batch;
    lock_drop(&depots[grains].lock);
}

COLD_PATH static bool cache_refill(struct cache *cache, unsigned grains)
{
    struct free_object *batch = cache->full;
    size_t size = SLAB_OBJECTS;
    cache->full = NULL;
    if (!batch) {
        lock_take(&depots[grains].lock);
        batch = depots[grains].batches;
        if (batch) {
            depots[grains].batches = batch->next_batch;
            size = batch->batch_size;
        }
        lock_drop(&depots[grains].lock);
    }
    cache->filling = batch ? batch : slab_new(grains);
    cache->filled = cache->filling ? size : 0;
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
        slab_delete((struct slab *)((char *)object - SLAB_GRAIN));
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
    for (unsigned grains = 0; grains < CLASSES; grains++)
        cache_flush(grains);
}

size_t slab_collect(size_t *cursor, void *objects[SLAB_PAGE])
{
    size_t found = 0;
    size_t index = *cursor;
    pthread_mutex_lock(&table.mutex);
    for (size_t visited = 0; index < table.count && visited < SLABS_PER_PAGE; index++, visited++) {
        struct slab *slab = table.entries[index].slab;
        if (found + SLAB_OBJECTS > SLAB_PAGE)
            break;
        for (size_t i = 0; slab && i < SLAB_OBJECTS; i++)
            if (ref_if_alive(&object_at(slab, i)->refs))
                objects[found++] = object_at(slab, i);
    }
    *cursor = index < table.count ? index : 0;
    pthread_mutex_unlock(&table.mutex);
    return found;
}
