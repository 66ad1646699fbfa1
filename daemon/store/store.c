/*
 * A store keeps two counts, and a block must fit in both:
 *
 * - `used` is the sum of the blocks' charges and of the clients' credit. It stays within the
 *   capacity.
 * - The pages that are held, with credit, stay within the capacity and STORE_SLACK. They exceed the
 *   charges where pages are partly empty, and until freed ones have been released.
 *
 * A block that credit has paid for gets its pages in any case. For any other, a thread that finds
 * no room has the credit revoked and waits for the reclaimer.
 *
 * Freeing a block only hands its addresses back. The reclaimer punches out the pages: after
 * RECLAIM_AFTER bytes, at a trim, or for a block that needs the room.
 *
 * A large block has the addresses of its size class, and only the pages of its value. Within the
 * class it grows and shrinks in place, so a value that grows in small steps is copied four times in
 * a doubling.
 */
#include "daemon/store/store.h"

#include "daemon/base/worklist.h"
#include "daemon/store/arena.h"
#include "daemon/store/layout.h"
#include "daemon/store/reclaimer.h"
#include "daemon/store/shared_memory.h"
#include "daemon/store/spares.h"
#include "proto/ring.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    ALIGNMENT = 64,
    OWN_EXTENT_PAGES = 4,     /* from so many on, jemalloc gives a block pages of its own */
    CACHE_COLORS = 62,        /* offsets for a large value and its red zones in a 4 KiB page */
    RECLAIM_AFTER = 64 << 20, /* freed bytes; fewer wait for the next trim */
    INLINE_RELEASE_MAX = 256 << 10, /* releasing so much is quicker than starting a thread */
};

static_assert(CREDIT_RED_ZONES == RED_ZONE_BEFORE + RED_ZONE_AFTER, "credit must cover a block");

struct store {
    struct storage storage;
    struct store_layout layout;
    struct pages pages;
    /* By a value's `node`. Each is NULL until it is needed. */
    _Atomic(struct store_arena *) arenas[UINT8_MAX + 1];
    size_t page; /* as jemalloc has it */
    struct spares *spares;
    atomic_size_t used;
    atomic_size_t freed;      /* since the reclaimer's last round began */
    atomic_size_t reclaiming; /* what had been freed then, until the round has released it */
    struct reclaimer reclaimer;
    pthread_mutex_t releasing; /* held for release_freed() */
    size_t swept;              /* where the reclaimer's search for strays goes on */
};

_Thread_local size_t store_prepaid;

static struct store *store_of(struct storage *storage)
{
    return container_of(storage, struct store, storage);
}

static struct byte_range range_of(const struct store *store, const char *start, size_t size)
{
    size_t offset = (size_t)(start - store->storage.base);
    return (struct byte_range){offset, offset + size};
}

static size_t credit_of(const struct store *store)
{
    const struct credit_source *credit_source = store->storage.budget.credit_source;
    return credit_source ? atomic_load_explicit(&credit_source->store_bytes, memory_order_relaxed)
                         : 0;
}

/* Reclaiming */

static size_t reclaimable(struct store *store)
{
    return atomic_load(&store->freed) + spares_size(store->spares);
}

static bool has_work(struct reclaimer *reclaimer)
{
    struct store *store = container_of(reclaimer, struct store, reclaimer);
    return reclaimable(store) > 0 || atomic_load(&store->reclaiming) > 0;
}

static void release_spares(struct store *store, size_t charge)
{
    char *data;
    for (size_t size = 0; size < SPARE_BYTES && (data = spares_take(store->spares, charge));
         size += charge) {
        store_arena_dealloc(data - RED_ZONE_BEFORE);
        atomic_fetch_add(&store->freed, charge);
    }
}

/* Releases the pages of freed blocks. The caller holds `releasing`, and this unlocks it. */
static void release_freed(struct store *store)
{
    for (size_t charge = SPARE_CHARGE_LEAST; charge <= SPARE_CHARGE_MOST; charge += SPARE_STEP)
        release_spares(store, charge);
    size_t freed = atomic_load(&store->freed);
    atomic_store(&store->reclaiming, freed);
    atomic_fetch_sub(&store->freed, freed);
    for (unsigned node = 0; node <= store->layout.node_count; node++) {
        const struct store_arena *arena = atomic_load(&store->arenas[node]);
        if (arena)
            store_arena_purge(arena);
    }
    atomic_store(&store->reclaiming, 0);
    pthread_mutex_unlock(&store->releasing);
}

static void run_round(struct reclaimer *reclaimer)
{
    struct store *store = container_of(reclaimer, struct store, reclaimer);
    pthread_mutex_lock(&store->releasing);
    release_freed(store);
    /* Someone may be waiting for the next round, which then goes on from here. */
    while (pages_have_strays(&store->pages)) {
        store->swept = pages_sweep(&store->pages, store->swept) % store->pages.span;
        if (store->swept == 0 || atomic_load(&reclaimer->due))
            break;
    }
}

void store_sweep(struct store *store)
{
    if (pages_have_strays(&store->pages))
        reclaimer_request(&store->reclaimer);
}

void store_trim(struct store *store)
{
    size_t in_use = atomic_load(&store->used) - credit_of(store);
    if (reclaimable(store) > 0 && atomic_load(&store->pages.held) > in_use + STORE_SLACK / 2)
        reclaimer_request(&store->reclaimer);
    else
        store_sweep(store);
}

/* Finding room */

struct room_request {
    struct store *store;
    size_t size;
    struct error *error;             /* why the last attempt to charge pages failed */
    const struct store_arena *arena; /* this and the rest are for try_addresses() */
    size_t alignment;
    char *block;
};

static bool try_pages(void *context)
{
    struct room_request *request = context;
    struct store *store = request->store;
    error_replace(&request->error,
                  pages_charge(&store->pages, request->size,
                               store->layout.capacity + STORE_SLACK - credit_of(store),
                               total_limit_for_values()));
    return !request->error;
}

static struct error *charge_pages(struct store *store, size_t size, bool is_prepaid)
{
    struct room_request request = {.store = store, .size = size};
    if (is_prepaid)
        return pages_charge(&store->pages, size, SIZE_MAX, SIZE_MAX);
    if (size == 0 || try_pages(&request))
        return NULL;
    credit_source_revoke(store->storage.budget.credit_source);
    if (reclaimable(store) <= INLINE_RELEASE_MAX && pthread_mutex_trylock(&store->releasing) == 0)
        release_freed(store);
    if (!reclaim_until(&store->reclaimer, try_pages, &request) &&
        error_is_of_total(request.error)) {
        total_revoke_credit();
        reclaim_until(NULL, try_pages, &request);
    }
    return request.error;
}

static bool try_addresses(void *context)
{
    struct room_request *request = context;
    return (request->block = store_arena_alloc(request->arena, request->size, request->alignment));
}

/* Freed addresses merge only once their pages have been released. */
static char *find_addresses(struct store *store, unsigned node, size_t size, size_t alignment)
{
    struct room_request request = {store,     size, NULL, atomic_load(&store->arenas[node]),
                                   alignment, NULL};
    if (!try_addresses(&request))
        reclaim_until(&store->reclaimer, try_addresses, &request);
    return request.block;
}

static void free_addresses(struct store *store, char *block, size_t size)
{
    store_arena_dealloc(block);
    if (atomic_fetch_add(&store->freed, size) + size >= RECLAIM_AFTER)
        reclaimer_request(&store->reclaimer);
}

/* Blocks */

static struct error *hold_zeros(struct store *store, struct byte_range range)
{
    size_t missing = pages_missing(&store->pages, range);
    struct error *error = charge_pages(store, missing, false);
    if (error || pages_hold_zeros(&store->pages, range, missing))
        return error;
    return error_store_full(USER_STORE);
}

static struct error *hold_shared(struct store *store, struct byte_range range, bool is_prepaid)
{
    size_t missing = pages_missing(&store->pages, range);
    if (missing == 0)
        return NULL;
    struct error *error = charge_pages(store, missing, is_prepaid);
    if (error || pages_hold_shared(&store->pages, range, missing))
        return error;
    return error_store_full(USER_STORE);
}

static char *alloc_small(struct store *store, size_t charge, unsigned node, bool is_prepaid,
                         struct error **error)
{
    char *block = find_addresses(store, node, charge, ALIGNMENT);
    if (!block)
        return error_set(error, error_store_full(USER_STORE));
    struct byte_range range = range_of(store, block, charge);
    bool shares_pages = charge < OWN_EXTENT_PAGES * store->page;
    struct error *full =
        shares_pages ? hold_shared(store, range, is_prepaid) : hold_zeros(store, range);
    if (full) {
        free_addresses(store, block, charge);
        return error_set(error, full);
    }
    if (shares_pages)
        memset(block, 0, charge);
    return block + RED_ZONE_BEFORE;
}

/* A large block has the addresses of its size class, and the pages of its charge. */
static void release_tail(struct store *store, const char *block, size_t charge)
{
    struct byte_range all = range_of(store, block, store_size_class(charge) + store->page);
    all.start += roundup(charge, store->page) + store->page;
    pages_release(&store->pages, all);
}

/*
 * With opt.cache_oblivious, jemalloc makes a large extent one page longer and starts the block at
 * a random cache line of it. A block that is aligned to a page has all of that padding behind it.
 * The value is shifted into it here instead, so large values still start in different cache sets.
 */
static char *alloc_large(struct store *store, size_t charge, unsigned node, struct error **error)
{
    char *block = find_addresses(store, node, charge, store->page);
    if (!block)
        return error_set(error, error_store_full(USER_STORE));
    release_tail(store, block, charge);
    struct error *full = hold_zeros(store, range_of(store, block, charge + store->page));
    if (full) {
        free_addresses(store, block, charge);
        return error_set(error, full);
    }
    uint64_t hash = (uint64_t)(block - store->storage.base) * UINT64_C(0x9e3779b97f4a7c15) >> 32;
    return block + RED_ZONE_BEFORE + hash % CACHE_COLORS * ALIGNMENT;
}

static char *large_block_of(const struct store *store, char *data)
{
    return data - (uintptr_t)data % store->page;
}

static bool charge_use(struct store *store, size_t charge)
{
    return credit_source_charge(store->storage.budget.credit_source, &store_prepaid, &store->used,
                                charge, store->layout.capacity);
}

static void *block_alloc(struct storage *storage, size_t size, unsigned node, struct error **error)
{
    struct store *store = store_of(storage);
    if (size > store->layout.capacity || atomic_load(&store->pages.frozen))
        return error_set(error, error_store_full(USER_STORE));
    size_t charge = store_charge_for(size);
    bool is_prepaid = charge <= store_prepaid;
    if (!charge_use(store, charge))
        return error_set(error, error_store_full(USER_STORE));
    char *spare = node ? NULL : spares_take(store->spares, charge);
    if (spare)
        return memset(spare, 0, size);
    char *data = charge < STORE_LARGE ? alloc_small(store, charge, node, is_prepaid, error)
                                      : alloc_large(store, charge, node, error);
    if (!data)
        atomic_fetch_sub(&store->used, charge);
    return data;
}

static void block_free(struct storage *storage, void *data, size_t size)
{
    struct store *store = store_of(storage);
    size_t charge = store_charge_for(size);
    if (charge >= STORE_LARGE)
        free_addresses(store, large_block_of(store, data), charge + store->page);
    else if (!spares_keep(store->spares, data, charge))
        free_addresses(store, (char *)data - RED_ZONE_BEFORE, charge);
    atomic_fetch_sub(&store->used, charge);
}

static bool block_resize_in_place(struct storage *storage, void *data, size_t size, size_t new_size)
{
    struct store *store = store_of(storage);
    char *block = large_block_of(store, data);
    size_t charge = store_charge_for(size);
    size_t new_charge = store_charge_for(new_size);
    if (new_charge <= charge) {
        release_tail(store, block, new_charge);
        atomic_fetch_sub(&store->used, charge - new_charge);
        return true;
    }
    if (!charge_use(store, new_charge - charge))
        return false;
    struct byte_range more = range_of(store, block, new_charge + store->page);
    more.start += roundup(charge, store->page) + store->page;
    if (error_into_code(hold_zeros(store, more)) == 0)
        return true;
    release_tail(store, block, charge);
    atomic_fetch_sub(&store->used, new_charge - charge);
    return false;
}

/* The store as a whole */

struct error *store_prepare_node(struct store *store, unsigned node, struct node_binding binding)
{
    if (atomic_load(&store->arenas[node]))
        return NULL;
    struct byte_range range = store_layout_range(&store->layout, node);
    if (range.start == range.end)
        return error_from_code(-ENOSPC);
    char *start = store->storage.base + range.start;
    struct error *error =
        binding.bind ? binding.bind(&binding, start, range.end - range.start) : NULL;
    if (!error)
        atomic_store(&store->arenas[node], store_arena_new(&store->pages, range, &error));
    return error;
}

bool store_is_supported(void)
{
    return store_arena_pads_blocks() && store_arena_page_size() <= STORE_LARGE / OWN_EXTENT_PAGES;
}

/* Other users' stores may have taken the addresses that `ulimit -v` allows. */
static struct error *map_pages(struct store *store, size_t capacity, unsigned node_count)
{
    size_t span = shared_memory_most(STORE_ADDRESS_SHARE);
    if (!store_layout_plan(&store->layout, capacity, node_count, shared_memory_file_most()))
        return error_from_code(-EFBIG);
    int code = -ENOMEM;
    for (; code == -ENOMEM && store_layout_plan(&store->layout, capacity, node_count, span);
         span /= 2) {
        span = store_layout_span(&store->layout);
        code = pages_init(&store->pages, span, store->page);
    }
    return code ? error_from_code(code) : NULL;
}

struct store *store_new(size_t capacity, unsigned node_count, struct error **error)
{
    if (!store_is_supported())
        return error_set(error, error_from_code(-ENOTSUP));
    struct store *store = malloc(sizeof *store);
    if (!store)
        return error_set(error, error_from_code(-ENOMEM));
    *store = (struct store){
        .storage = {.alloc = block_alloc,
                    .free = block_free,
                    .fits = store_block_fits,
                    .can_resize_in_place = store_block_can_resize_in_place,
                    .resize_in_place = block_resize_in_place},
        .page = store_arena_page_size(),
        .spares = calloc(1, sizeof(struct spares)), /* untouched pages, until they are used */
        .reclaimer = {.run_round = run_round, .has_work = has_work},
        .releasing = PTHREAD_MUTEX_INITIALIZER,
    };
    struct error *failure =
        store->spares ? map_pages(store, capacity, node_count) : error_from_code(-ENOMEM);
    if (failure) {
        free(store->spares);
        free(store);
        return error_set(error, failure);
    }
    budget_init(&store->storage.budget);
    store->storage.base = store->storage.read_base = store->pages.base;
    reclaimer_add(&store->reclaimer);
    failure = store_prepare_node(store, 0, (struct node_binding){0});
    if (!failure)
        return store;
    store_free(store);
    return error_set(error, failure);
}

void store_freeze(struct store *store)
{
    atomic_store(&store->pages.frozen, true);
}

void store_free(struct store *store)
{
    if (!store)
        return;
    store_freeze(store);
    reclaimer_remove(&store->reclaimer);
    for (unsigned node = 0; node <= store->layout.node_count; node++)
        store_arena_free(store->arenas[node]);
    pages_deinit(&store->pages);
    free(store->spares);
    free(store);
}

struct storage *store_storage(struct store *store)
{
    return &store->storage;
}

int store_fd(const struct store *store)
{
    return store->pages.fd;
}

size_t store_span(const struct store *store)
{
    return store->pages.span;
}

size_t store_capacity(const struct store *store)
{
    return store->layout.capacity;
}

size_t store_used(struct store *store)
{
    return atomic_load(&store->used);
}

size_t store_resident(struct store *store)
{
    return pages_resident(&store->pages);
}

size_t store_pinned(struct store *store)
{
    size_t leaving = STORE_SLACK + reclaimable(store) + atomic_load(&store->reclaiming);
    size_t held = atomic_load(&store->pages.held);
    return held - MIN(held, leaving);
}

size_t store_page_room(struct store *store)
{
    /* Half of the slack is for the pages that blocks on credit leave partly empty. */
    size_t most = store->layout.capacity + STORE_SLACK / 2;
    size_t held = atomic_load(&store->pages.held);
    return most - MIN(held, most);
}

bool store_reserve(struct store *store, size_t size)
{
    return (size == 0 || credit_of(store) + size <= store_page_room(store)) &&
           charge_within(&store->used, size, store->layout.capacity);
}

void store_refund(struct store *store, size_t size)
{
    atomic_fetch_sub(&store->used, size);
}
