#include "daemon/host/supplies.h"

#include "daemon/host/uplink.h"
#include "daemon/runtime/value/poison.h"
#include "daemon/store/sizes.h"
#include "proto/shared_map.h"

#include <stdlib.h>
#include <sys/stat.h>

/* Blocks */

enum {
    SIZE_CLASSES = 4 * 64,
    CLASS_BLOCKS = 4 * BLOCKS_MAX,
    BATCH_BYTES = 256 << 10,
    CACHE_BYTES = 256 << 20,
    CACHE_SHARE = 128, /* of the store; one that is smaller than CACHE_BYTES has no cache */
};

/* Spare blocks of one size class. Large ones differ in their charges. */
struct size_class {
    uint32_t count;
    uint32_t batch; /* how many were asked for the last time */
    struct spare {
        uint64_t offset, charge;
    } spares[CLASS_BLOCKS];
};

static struct {
    struct lock lock;
    size_t bytes, most;
    uint64_t used_sizes; /* a bit for each power of two */
    atomic_bool is_used;
    struct size_class *classes; /* untouched pages, until a class is used */
} cache;

/* The store has four sizes for each power of two. */
static struct size_class *class_of(size_t charge)
{
    unsigned bits = 63 - (unsigned)__builtin_clzll(charge);
    return &cache.classes[4 * bits + (charge >> (bits - 2) & 3)];
}

static void post_free(const uint64_t *offsets, size_t count)
{
    uplink_post((struct message){.kind = MESSAGE_FREE, .size = (uint32_t)(count * sizeof *offsets)},
                offsets);
}

static void empty_cache(void)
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

/* Under the lock. */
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
        block = self.storage.base + size_class->spares[after - 1].offset;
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
    uplink_ask(
        (struct message){.kind = MESSAGE_ALLOCATE, .index = node, .first = size, .second = batch},
        NULL, &answer);
    for (int64_t i = 1; i < answer.number; i++)
        put_block(answer.bytes.offsets[i], store_charge_for(size));
    return answer.number > 0 ? self.storage.base + answer.bytes.offsets[0] : NULL;
}

static void *block_alloc(struct storage *storage, size_t size, unsigned node, struct error **error)
{
    (void)storage;
    if (size > self.memory->store_capacity)
        return error_set(error, error_store_full(USER_STORE));
    uint32_t batch = 1;
    char *block = node ? NULL : take_block(store_charge_for(size), &batch);
    bool is_used = block;
    if (!block && !(block = fetch_blocks(size, node, batch)) && cache.most > 0) {
        empty_cache();
        block = fetch_blocks(size, node, 1);
    }
    if (!block) /* the daemon does not say which limit it was */
        return error_set(error, error_store_full(USER_STORE));
    if (unlikely(poison_is_on))
        unpoison(block, size);
    return is_used ? memset(block, 0, size) : block;
}

static void block_free(struct storage *storage, void *block, size_t size)
{
    put_block((uint64_t)((char *)block - storage->base), store_charge_for(size));
}

static bool block_refit(struct storage *storage, void *block, size_t size, size_t new_size)
{
    (void)size;
    struct answer answer;
    uint64_t offset = (uint64_t)((char *)block - storage->base);
    uplink_ask((struct message){.kind = MESSAGE_REFIT, .first = offset, .second = new_size}, NULL,
               &answer);
    return answer.number;
}

/* Ids */

/* Ids are nanoseconds that the daemon must not run ahead of, so a host that needs few takes few. */
static phl_id claim_ids(void)
{
    enum {
        MOST = 1 << 20
    };
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static struct id_block left;
    static uint64_t batch = 2 * BLOCK_IDS;
    pthread_mutex_lock(&mutex);
    if (left.next == left.end) {
        struct answer answer;
        batch = batch < MOST ? 2 * batch : batch;
        uplink_ask((struct message){.kind = MESSAGE_IDS, .first = batch}, NULL, &answer);
        left = (struct id_block){answer.id, answer.id + batch};
    }
    phl_id first = left.next;
    left.next += BLOCK_IDS;
    pthread_mutex_unlock(&mutex);
    return first;
}

/* Limits */

/* The daemon hears of a change once it is this share of the limit, so a small limit is exact. */
enum {
    SLACK_SHARE = 4096
};

struct usage {
    enum limit limit;
    pthread_mutex_t mutex;
    _Atomic uint64_t told;
    atomic_bool is_over; /* as of the last answer */
};

static struct usage jobs = {.limit = USER_JOBS, .mutex = PTHREAD_MUTEX_INITIALIZER};
static struct usage memory = {.limit = USER_MEMORY, .mutex = PTHREAD_MUTEX_INITIALIZER};

static uint64_t use_of(const struct usage *usage)
{
    return usage == &jobs ? quota_taken(&self.user.quota) : budget_used(&self.storage.budget);
}

COLD_PATH static bool tell(struct usage *usage)
{
    pthread_mutex_lock(&usage->mutex);
    struct message message = {
        .kind = MESSAGE_CHARGE, .index = usage->limit, .first = use_of(usage)};
    struct answer answer = {.number = true};
    if (message.first > usage->told || (usage->is_over && message.first > 0))
        uplink_ask(message, NULL, &answer);
    else
        uplink_post(message, NULL);
    usage->told = message.first;
    usage->is_over = !answer.number;
    pthread_mutex_unlock(&usage->mutex);
    return answer.number;
}

static bool report(struct usage *usage)
{
    uint64_t slack = limit_of(usage->limit) / SLACK_SHARE;
    uint64_t told = atomic_load_explicit(&usage->told, memory_order_relaxed);
    uint64_t use = use_of(usage);
    bool is_close = use <= told + slack && told <= use + slack;
    return (is_close && !atomic_load_explicit(&usage->is_over, memory_order_relaxed)) ||
           tell(usage);
}

static bool report_jobs(void)
{
    return report(&jobs);
}

static void tell_values(void)
{
    atomic_store_explicit(&self.memory->values,
                          atomic_load_explicit(&self.storage.values, memory_order_relaxed),
                          memory_order_relaxed);
}

static bool report_memory(void)
{
    tell_values();
    return report(&memory);
}

/* Starting */

static char *map_store(int fd, size_t size, int protection)
{
    char *store = shared_map(fd, size, protection);
    /* A process that a kernel forks may outlive the host, and must not reach the store then. */
    if (store && madvise(store, size, MADV_DONTFORK) == 0 &&
        mprotect(store, STORAGE_GUARD - PAGE_MOST, PROT_NONE) == 0) {
        sparse_map_shield(store + STORAGE_GUARD - PAGE_MOST);
        return store;
    }
    if (store)
        munmap(store, size);
    return NULL;
}

bool supplies_map_store(int fd)
{
    struct stat file;
    if (fstat(fd, &file) == 0) {
        self.storage.base = map_store(fd, (size_t)file.st_size, PROT_READ | PROT_WRITE);
        self.storage.read_base = map_store(fd, (size_t)file.st_size, PROT_READ);
    }
    close(fd);
    return self.storage.base && self.storage.read_base;
}

void supplies_init(void)
{
    uint64_t capacity = self.memory->store_capacity;
    self.storage.alloc = block_alloc;
    self.storage.free = block_free;
    self.storage.fits = store_block_fits;
    self.storage.may_refit = store_block_may_refit;
    self.storage.refit = block_refit;
    budget_init(&self.storage.budget);
    self.storage.budget.report = report_memory;
    poison_init();
    self.user.quota.report = report_jobs;
    ids_come_from(claim_ids);
    cache.classes = calloc(SIZE_CLASSES, sizeof *cache.classes);
    if (!cache.classes)
        give_up("start", -ENOMEM);
    if (capacity >= CACHE_BYTES)
        cache.most = capacity / CACHE_SHARE < CACHE_BYTES ? capacity / CACHE_SHARE : CACHE_BYTES;
}

void supplies_give_back(void)
{
    empty_cache();
    if (jobs.told > use_of(&jobs))
        tell(&jobs);
    if (memory.told > use_of(&memory))
        tell(&memory);
    if (atomic_load(&self.memory->values) != atomic_load(&self.storage.values))
        tell_values();
}
