/*
 * Clients can write anywhere in the memfd, so the arena keeps its books elsewhere
 * (metadata_use_hooks is off). No thread cache is used: the default one mixes arenas, and would
 * hand blocks of the store to malloc().
 *
 * To commit pages is to allocate them with fallocate(), so that a shortage is an error here and
 * never a SIGBUS later. To decommit them is to punch a hole, after which they read as zeros.
 * The hooks for purging stay empty, because jemalloc would count purged pages as committed.
 */
#include "daemon/store/store.h"

#include "daemon/core/defer.h"
#include "daemon/store/huge_pages.h"
#include "daemon/store/memory.h"
#include "daemon/store/spares.h"
#include "proto/ring.h"

#include <errno.h>
#include <fcntl.h>
#include <jemalloc/jemalloc.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    ALIGNMENT_BITS = 6,
    COLOURS = 62,    /* places for a large value in a page of 4 KiB, with room for its red zones */
    SPAN_FACTOR = 4, /* addresses are free, and leave room for fragmentation */
    NODE_SPAN_FACTOR = 2,
    SPAN_UNIT = 64 << 20,
    /* jemalloc gives freed pages back only while it is in use, which an idle daemon's is not. */
    PURGE_AFTER = 64 << 20,
    PUNCH = FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
};

static_assert(CREDIT_RED_ZONES == RED_ZONE_BEFORE + RED_ZONE_AFTER, "credit must cover a block");

/* For all nodes together, since the daemon maps every user's store. */
#define NODE_SPANS_MOST (SIZE_MAX >> 26) /* 256 GiB */

/* The argument of experimental.arenas_create_ext, which jemalloc's public header leaves out. */
struct arena_settings {
    extent_hooks_t *hooks;
    bool metadata_use_hooks;
};

/* Extents never pass from one arena to another, so those of a node stay bound to it. */
struct arena {
    extent_hooks_t hooks;
    struct store *store;
    unsigned number;
    int flags;
    struct node_binding binding; /* all zeros for none */
};

struct store {
    struct storage storage;
    int fd;
    _Atomic(struct arena *) arenas[UINT8_MAX + 1]; /* by a value's `node`; NULL until needed */
    size_t capacity, span;
    size_t page;           /* as jemalloc has it */
    atomic_size_t claimed; /* the arena has the addresses below this */
    atomic_bool frozen;
    atomic_size_t used;
    atomic_size_t freed; /* since the last purge */
    struct spares *spares;
};

_Thread_local size_t store_prepaid;

static struct store *store_of_hooks(extent_hooks_t *hooks)
{
    return container_of(hooks, struct arena, hooks)->store;
}

/* Like the hooks, it returns true if it fails. */
static bool change_pages(struct store *store, int mode, const char *start, size_t length)
{
    while (fallocate(store->fd, mode, start - store->storage.base, (off_t)length) < 0)
        if (errno != EINTR)
            return true;
    return false;
}

static bool commit(extent_hooks_t *hooks, void *extent, size_t size, size_t offset, size_t length,
                   unsigned arena)
{
    (void)size, (void)arena;
    struct store *store = store_of_hooks(hooks);
    const char *start = (char *)extent + offset;
    /* jemalloc takes these pages for zeros, but a client may have strayed into them. */
    if (change_pages(store, PUNCH, start, length))
        return true;
    huge_pages_fill(store->fd, store->storage.base, (size_t)(start - store->storage.base), length);
    return change_pages(store, 0, start, length);
}

static bool decommit(extent_hooks_t *hooks, void *extent, size_t size, size_t offset, size_t length,
                     unsigned arena)
{
    (void)size, (void)arena;
    struct store *store = store_of_hooks(hooks);
    return atomic_load(&store->frozen) ||
           change_pages(store, PUNCH, (char *)extent + offset, length);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): jemalloc fixes the signature */
static void *claim(extent_hooks_t *hooks, void *wanted, size_t size, size_t alignment, bool *zeroed,
                   bool *committed, unsigned arena) // NOLINT(readability-non-const-parameter)
{
    struct store *store = store_of_hooks(hooks);
    uintptr_t base = (uintptr_t)store->storage.base;
    size_t claimed = atomic_load(&store->claimed);
    size_t start;
    do {
        start = (base + claimed + alignment - 1) / alignment * alignment - base;
        if (wanted || start > store->span || size > store->span - start)
            return NULL;
    } while (!atomic_compare_exchange_weak(&store->claimed, &claimed, start + size));
    void *extent = store->storage.base + start;
    const struct node_binding *binding = &container_of(hooks, struct arena, hooks)->binding;
    if ((binding->bind && binding->bind(binding, extent, size) < 0) ||
        (*committed && commit(hooks, extent, size, 0, size, arena)))
        return NULL;
    *zeroed = true;
    return extent;
}

/* All extents are pieces of one mapping, so they split and merge freely. */
static bool allow_split(extent_hooks_t *hooks, void *extent, size_t size, size_t first,
                        size_t second, bool committed, unsigned arena)
{
    (void)hooks, (void)extent, (void)size, (void)first, (void)second, (void)committed, (void)arena;
    return false;
}

static bool allow_merge(extent_hooks_t *hooks, void *first, size_t first_size, void *second,
                        size_t second_size, bool committed, unsigned arena)
{
    (void)hooks, (void)first, (void)first_size, (void)second, (void)second_size, (void)committed,
        (void)arena;
    return false;
}

static void tell_arenas(struct store *store, const char *command)
{
    for (size_t node = 0; node <= UINT8_MAX; node++) {
        const struct arena *arena = atomic_load(&store->arenas[node]);
        char name[64];
        if (!arena)
            continue;
        (void)snprintf(name, sizeof name, "arena.%u.%s", arena->number, command);
        mallctl(name, NULL, NULL, NULL, 0);
    }
}

static struct store *store_of(struct storage *storage)
{
    return container_of(storage, struct store, storage);
}

static char *alloc_small(size_t charge, int flags)
{
    char *block = mallocx(charge, flags | MALLOCX_LG_ALIGN(ALIGNMENT_BITS));
    return block ? block + RED_ZONE_BEFORE : NULL;
}

/*
 * With opt.cache_oblivious, jemalloc makes a large extent one page longer and starts the block at
 * a random cache line of it. A block that is aligned to a page has all of that padding behind it.
 * The value is shifted into it here instead, so large values still start in different cache sets.
 */
static char *alloc_large(const struct store *store, size_t size, size_t charge, int flags)
{
    char *block = mallocx(charge, flags | MALLOCX_ALIGN(store->page));
    if (!block)
        return NULL;
    uint64_t hash = (uint64_t)(block - store->storage.base) * UINT64_C(0x9e3779b97f4a7c15) >> 32;
    size_t shift = RED_ZONE_BEFORE + (hash % COLOURS << ALIGNMENT_BITS);
    if (shift + size > charge) /* jemalloc promises zeros only for the block */
        memset(block + charge, 0, shift + size - charge);
    return block + shift;
}

static void *block_alloc(struct storage *storage, size_t size, unsigned node)
{
    struct store *store = store_of(storage);
    if (size > store->capacity || atomic_load(&store->frozen))
        return NULL;
    size_t charge = store_charge_for(size);
    if (!creditor_charge(storage->budget.creditor, &store_prepaid, &store->used, charge,
                         store->capacity))
        return NULL;
    char *spare = node ? NULL : spares_take(store->spares, charge);
    if (spare)
        return memset(spare, 0, size);
    int flags = atomic_load(&store->arenas[node])->flags;
    char *block =
        charge < STORE_LARGE ? alloc_small(charge, flags) : alloc_large(store, size, charge, flags);
    if (!block)
        atomic_fetch_sub(&store->used, charge);
    return block;
}

static void give_back(struct store *store, char *block, size_t charge)
{
    size_t shift = charge < STORE_LARGE ? RED_ZONE_BEFORE : (uintptr_t)block % store->page;
    dallocx(block - shift, MALLOCX_TCACHE_NONE);
    if (atomic_fetch_add(&store->freed, charge) + charge >= PURGE_AFTER) {
        atomic_store(&store->freed, 0);
        tell_arenas(store, "purge");
    }
}

static void block_free(struct storage *storage, void *block, size_t size)
{
    struct store *store = store_of(storage);
    size_t charge = store_charge_for(size);
    if (!spares_keep(store->spares, block, charge))
        give_back(store, block, charge);
    atomic_fetch_sub(&store->used, charge);
}

static bool block_fits(struct storage *storage, size_t size, size_t new_size)
{
    (void)storage;
    return store_charge_for(size) == store_charge_for(new_size);
}

/* A system that refuses to bind says so here, and not later as a store that seems full. */
static int try_binding(const struct node_binding *binding)
{
    size_t size = (size_t)sysconf(_SC_PAGESIZE);
    void *page = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED)
        return -errno;
    int error = binding->bind(binding, page, size);
    munmap(page, size);
    return error;
}

int store_prepare_node(struct store *store, unsigned node, struct node_binding binding)
{
    if (atomic_load(&store->arenas[node]))
        return 0;
    int error = binding.bind ? try_binding(&binding) : 0;
    struct arena *arena = error ? NULL : malloc(sizeof *arena);
    if (!arena)
        return error ? error : -ENOMEM;
    *arena = (struct arena){
        .hooks = {.alloc = claim,
                  .commit = commit,
                  .decommit = decommit,
                  .split = allow_split,
                  .merge = allow_merge},
        .store = store,
        .binding = binding,
    };
    struct arena_settings settings = {&arena->hooks, false};
    size_t size = sizeof arena->number;
    error = mallctl("experimental.arenas_create_ext", &arena->number, &size, &settings,
                    sizeof settings);
    if (error) {
        free(arena);
        return -error;
    }
    arena->flags = MALLOCX_ARENA(arena->number) | MALLOCX_TCACHE_NONE | MALLOCX_ZERO;
    atomic_store(&store->arenas[node], arena);
    return 0;
}

/* An arena keeps the addresses that it has once used, so each node's needs room of its own. */
static size_t span_for(size_t capacity, unsigned node_count)
{
    size_t each = NODE_SPAN_FACTOR * capacity;
    size_t for_nodes = node_count < 2                        ? 0
                       : each < NODE_SPANS_MOST / node_count ? each * node_count
                                                             : NODE_SPANS_MOST;
    return ((STORAGE_GUARD + SPAN_FACTOR * capacity + for_nodes) / SPAN_UNIT + 1) * SPAN_UNIT;
}

/* The padding of jemalloc's large extents: one of its pages, or 0. */
static size_t large_padding(void)
{
    bool pads = false;
    size_t page = 0;
    mallctl("opt.cache_oblivious", &pads, &(size_t){sizeof pads}, NULL, 0);
    mallctl("arenas.page", &page, &(size_t){sizeof page}, NULL, 0);
    return pads ? page : 0;
}

bool store_is_supported(void)
{
    size_t page = large_padding();
    return page > 0 && page <= STORE_LARGE / 4; /* an extent is large from four pages on */
}

int store_new(size_t capacity, unsigned node_count, struct store **made)
{
    if (!store_is_supported())
        return -ENOTSUP;
    if (capacity > SIZE_MAX / SPAN_FACTOR / 4)
        return -ENOMEM;
    struct store *store = malloc(sizeof *store);
    if (!store)
        return -ENOMEM;
    *store = (struct store){
        .storage = {.alloc = block_alloc, .free = block_free, .fits = block_fits},
        .capacity = capacity,
        .span = span_for(capacity, node_count),
        .page = large_padding(),
        .claimed = STORAGE_GUARD,
        .spares = calloc(1, sizeof(struct spares)), /* untouched pages, until they are used */
    };
    void *base = NULL;
    store->fd =
        store->spares ? shared_memory_new("phalanstery-store", store->span, &base) : -ENOMEM;
    if (store->fd < 0) {
        int error = store->fd;
        free(store->spares);
        free(store);
        return error;
    }
    store->storage.base = store->storage.read_base = base;

    int error = store_prepare_node(store, 0, (struct node_binding){0});
    if (error)
        store_free(store);
    else
        *made = store;
    return error;
}

void store_freeze(struct store *store)
{
    atomic_store(&store->frozen, true);
}

void store_free(struct store *store)
{
    if (!store)
        return;
    tell_arenas(store, "destroy");
    for (size_t node = 0; node <= UINT8_MAX; node++)
        free(store->arenas[node]);
    munmap(store->storage.base, store->span);
    close(store->fd);
    free(store->spares);
    free(store);
}

struct storage *store_storage(struct store *store)
{
    return &store->storage;
}

int store_fd(const struct store *store)
{
    return store->fd;
}

size_t store_span(const struct store *store)
{
    return store->span;
}

size_t store_capacity(const struct store *store)
{
    return store->capacity;
}

size_t store_used(struct store *store)
{
    return atomic_load(&store->used);
}

bool store_reserve(struct store *store, size_t size)
{
    return charge_within(&store->used, size, store->capacity);
}

void store_refund(struct store *store, size_t size)
{
    atomic_fetch_sub(&store->used, size);
}
