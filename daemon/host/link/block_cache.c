#include "daemon/host/link/block_cache.h"

#include "daemon/host/link/ipc.h"
#include "daemon/runtime/value/poison.h"
#include "daemon/store/sizes.h"
#include "proto/shared_map.h"

#include <stdlib.h>
#include <sys/stat.h>

enum {
    SIZE_CLASSES = 4 * 64,
    CLASS_BLOCKS = 4 * BLOCKS_MAX,
    BATCH_BYTES = 256 << 10,
    CACHE_BYTES = 256 << 20,
    /* The cache takes 1/this of the store, and a store below CACHE_BYTES has none. */
    CACHE_SHARE = 128,
};

/* Spare blocks of one size class. Large blocks of one class may differ in their charges. */
struct size_class {
    uint32_t count;
    uint32_t batch; /* how many the last request to the daemon asked for */
    struct spare {
        uint64_t offset, charge;
    } spares[CLASS_BLOCKS];
};

static struct {
    struct lock lock;
    size_t bytes, most;
    uint64_t used_sizes; /* a bit for each power of two that has a class in use */
    atomic_bool is_used;
    struct size_class *classes; /* untouched pages, until a class is used */
} cache;

/* The store has four size classes for each power of two. */
static struct size_class *class_of(size_t charge)
{
    unsigned bits = 63 - (unsigned)__builtin_clzll(charge);
    return &cache.classes[4 * bits + (charge >> (bits - 2) & 3)];
}

static void post_free(const uint64_t *offsets, size_t count)
{
    ipc_post((struct message){.kind = MESSAGE_FREE, .size = (uint32_t)(count * sizeof *offsets)},
             offsets);
}

void block_cache_flush(void)
{
    if (!atomic_load_explicit(&cache.is_used, memory_order_relaxed))
        return;
    uint64_t offsets[BLOCKS_MAX];
    size_t count;
    do {
        count = 0;
        lock_take(&cache.lock);
        for (uint64_t used = cache.used_sizes; used && count < BLOCKS_MAX; used &= used - 1) {
            unsigned bits = (unsigned)__builtin_ctzll(used);
            for (unsigned i = 0; i < 4; i++) {
                struct size_class *size_class = &cache.classes[4 * bits + i];
                for (size_class->batch = 0; size_class->count > 0 && count < BLOCKS_MAX;) {
                    struct spare spare = size_class->spares[--size_class->count];
                    offsets[count++] = spare.offset;
                    cache.bytes -= spare.charge;
                }
            }
        }
        if (count == 0) {
            cache.used_sizes = 0;
            atomic_store_explicit(&cache.is_used, false, memory_order_relaxed);
        }
        lock_drop(&cache.lock);
        if (count > 0)
            post_free(offsets, count);
    } while (count > 0);
}

/* The caller holds the cache's lock. */
static void note_use(size_t charge)
{
    cache.used_sizes |= UINT64_C(1) << (63 - __builtin_clzll(charge));
    atomic_store_explicit(&cache.is_used, true, memory_order_relaxed);
}

static void put_block(uint64_t offset, size_t charge)
{
    struct size_class *size_class = class_of(charge);
    lock_take(&cache.lock);
    bool fits = size_class->count < CLASS_BLOCKS && charge <= cache.most - cache.bytes;
    if (fits) {
        size_class->spares[size_class->count++] = (struct spare){offset, charge};
        cache.bytes += charge;
        note_use(charge);
    }
    lock_drop(&cache.lock);
    if (!fits)
        post_free(&offset, 1);
}

/* Returns a spare block, or else NULL with the size of the next batch in *batch. */
static char *take_block(size_t charge, uint32_t *batch)
{
    struct size_class *size_class = class_of(charge);
    char *block = NULL;
    lock_take(&cache.lock);
    uint32_t after = size_class->count;
    while (after > 0 && size_class->spares[after - 1].charge != charge)
        after--;
    if (after > 0) {
        block = this_host.storage.base + size_class->spares[after - 1].offset;
        size_class->spares[after - 1] = size_class->spares[--size_class->count];
        cache.bytes -= charge;
    } else if (cache.most > 0) {
        uint32_t doubled = size_class->batch ? 2 * size_class->batch : 1;
        if (doubled == 1 || (doubled <= BLOCKS_MAX && doubled * charge <= BATCH_BYTES))
            size_class->batch = doubled;
        *batch = size_class->batch;
        note_use(charge);
    }
    lock_drop(&cache.lock);
    return block;
}

static char *fetch_blocks(size_t size, unsigned node, uint32_t batch)
{
    struct answer answer;
    ipc_ask(
        (struct message){.kind = MESSAGE_ALLOCATE, .index = node, .first = size, .second = batch},
        NULL, &answer);
    for (int64_t i = 1; i < answer.number; i++)
        put_block(answer.bytes.offsets[i], store_charge_for(size));
    return answer.number > 0 ? this_host.storage.base + answer.bytes.offsets[0] : NULL;
}

static void *block_alloc(struct storage *storage, size_t size, unsigned node, struct error **error)
{
    (void)storage;
    if (size > this_host.memory->store_capacity)
        return error_set(error, error_store_full(USER_STORE));
    uint32_t batch = 1;
    char *block = node ? NULL : take_block(store_charge_for(size), &batch);
    bool is_used = block;
    if (!block && !(block = fetch_blocks(size, node, batch)) && cache.most > 0) {
        block_cache_flush();
        block = fetch_blocks(size, node, 1);
    }
    if (!block) /* It may have been the limit "total". A kernel sees only the code. */
        return error_set(error, error_store_full(USER_STORE));
    if (unlikely(poison_is_on))
        unpoison(block, size);
    return is_used ? memset(block, 0, size) : block;
}

static void block_free(struct storage *storage, void *block, size_t size)
{
    put_block((uint64_t)((char *)block - storage->base), store_charge_for(size));
}

static bool block_resize_in_place(struct storage *storage, void *block, size_t size,
                                  size_t new_size)
{
    (void)size;
    struct answer answer;
    uint64_t offset = (uint64_t)((char *)block - storage->base);
    ipc_ask((struct message){.kind = MESSAGE_RESIZE_IN_PLACE, .first = offset, .second = new_size},
            NULL, &answer);
    return answer.number;
}

static char *map_store(int fd, size_t size, int protection)
{
    char *store = shared_map(fd, size, protection);
    /* A process that a kernel forks may outlive the host, so it must not have the store. */
    if (store && madvise(store, size, MADV_DONTFORK) == 0 &&
        mprotect(store, STORAGE_GUARD - PAGE_MOST, PROT_NONE) == 0) {
        sparse_map_shield(store + STORAGE_GUARD - PAGE_MOST);
        return store;
    }
    if (store)
        munmap(store, size);
    return NULL;
}

bool block_cache_map_store(int fd)
{
    struct stat file;
    if (fstat(fd, &file) == 0) {
        this_host.storage.base = map_store(fd, (size_t)file.st_size, PROT_READ | PROT_WRITE);
        this_host.storage.read_base = map_store(fd, (size_t)file.st_size, PROT_READ);
    }
    close(fd);
    return this_host.storage.base && this_host.storage.read_base;
}

void block_cache_init(void)
{
    uint64_t capacity = this_host.memory->store_capacity;
    this_host.storage.alloc = block_alloc;
    this_host.storage.free = block_free;
    this_host.storage.fits = store_block_fits;
    this_host.storage.can_resize_in_place = store_block_can_resize_in_place;
    this_host.storage.resize_in_place = block_resize_in_place;
    poison_init();
    cache.classes = calloc(SIZE_CLASSES, sizeof *cache.classes);
    if (!cache.classes)
        host_fatal("start", -ENOMEM);
    if (capacity >= CACHE_BYTES)
        cache.most = capacity / CACHE_SHARE < CACHE_BYTES ? capacity / CACHE_SHARE : CACHE_BYTES;
}
