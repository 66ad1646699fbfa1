#include "daemon/store/arena.h"

#include "daemon/base/worklist.h"
#include "proto/shared_map.h"

#include <assert.h>
#include <jemalloc/jemalloc.h>
#include <stdio.h>

/* The argument of experimental.arenas_create_ext, which jemalloc's public header leaves out. */
struct arena_settings {
    extent_hooks_t *hooks;
    bool metadata_use_hooks;
};

struct store_arena {
    extent_hooks_t hooks;
    struct pages *pages;
    struct byte_range unclaimed;
    unsigned number;
    int flags;
};

size_t store_arena_page_size(void)
{
    size_t page = 0;
    mallctl("arenas.page", &page, &(size_t){sizeof page}, NULL, 0);
    return page;
}

bool store_arena_pads_blocks(void)
{
    bool pads = false;
    mallctl("opt.cache_oblivious", &pads, &(size_t){sizeof pads}, NULL, 0);
    return pads;
}

/* The distance from a size class to the one below it. There are four for each power of two. */
static size_t step_below(size_t size)
{
    return (size_t)1 << (61 - __builtin_clzll(size - 1));
}

size_t store_arena_fit(size_t size)
{
    return size < HUGE_PAGE ? 0 : size - size % step_below(size + 1);
}

/* jemalloc's extent hooks. Those that return a bool return true if they fail. */

/* Hands jemalloc the whole range. Only the thread that makes the arena finds it unclaimed. */
/* NOLINTNEXTLINE(readability-non-const-parameter): jemalloc fixes the signature */
static void *claim(extent_hooks_t *hooks, void *wanted, size_t size, size_t alignment, bool *zeroed,
                   bool *committed, unsigned number) // NOLINT(readability-non-const-parameter)
{
    (void)alignment, (void)zeroed, (void)committed, (void)number;
    struct store_arena *arena = container_of(hooks, struct store_arena, hooks);
    if (wanted || size > arena->unclaimed.end - arena->unclaimed.start)
        return NULL;
    arena->unclaimed.end = arena->unclaimed.start;
    return arena->pages->base + arena->unclaimed.start;
}

/* The store holds the pages of each block itself, and only those that its value needs. */
static bool commit(extent_hooks_t *hooks, void *extent, size_t size, size_t offset, size_t length,
                   unsigned number)
{
    (void)hooks, (void)extent, (void)size, (void)offset, (void)length, (void)number;
    return false;
}

static bool decommit(extent_hooks_t *hooks, void *extent, size_t size, size_t offset, size_t length,
                     unsigned number)
{
    (void)size, (void)number;
    struct pages *pages = container_of(hooks, struct store_arena, hooks)->pages;
    size_t start = (size_t)((char *)extent - pages->base) + offset;
    pages_release(pages, (struct byte_range){start, start + length});
    return false;
}

/* All extents are pieces of one mapping, so they split and merge freely. */
static bool allow_split(extent_hooks_t *hooks, void *extent, size_t size, size_t first,
                        size_t second, bool committed, unsigned number)
{
    (void)hooks, (void)extent, (void)size, (void)first, (void)second, (void)committed, (void)number;
    return false;
}

static bool allow_merge(extent_hooks_t *hooks, void *first, size_t first_size, void *second,
                        size_t second_size, bool committed, unsigned number)
{
    (void)hooks, (void)first, (void)first_size, (void)second, (void)second_size, (void)committed,
        (void)number;
    return false;
}

static void arena_control(const struct store_arena *arena, const char *command, void *value,
                          size_t size)
{
    char name[64];
    (void)snprintf(name, sizeof name, "arena.%u.%s", arena->number, command);
    mallctl(name, NULL, NULL, value, size);
}

/*
 * jemalloc never merges addresses that it has claimed at different times, so it gets all at once.
 * For a block and its padding it claims the next size class.
 */
static bool claim_all(struct store_arena *arena)
{
    size_t size = arena->unclaimed.end - arena->unclaimed.start;
    char *block = store_arena_alloc(arena, size - step_below(size), store_arena_page_size());
    if (block) {
        store_arena_dealloc(block);
        store_arena_purge(arena);
    }
    return block;
}

struct store_arena *store_arena_new(struct pages *pages, struct byte_range range,
                                    struct error **error)
{
    assert(range.start % HUGE_PAGE == 0);
    struct store_arena *arena = malloc(sizeof *arena);
    if (!arena)
        return error_set(error, error_from_code(-ENOMEM));
    *arena = (struct store_arena){
        .hooks = {.alloc = claim,
                  .commit = commit,
                  .decommit = decommit,
                  .split = allow_split,
                  .merge = allow_merge},
        .pages = pages,
        .unclaimed = range,
    };
    struct arena_settings settings = {&arena->hooks, false};
    size_t size = sizeof arena->number;
    int code = mallctl("experimental.arenas_create_ext", &arena->number, &size, &settings,
                       sizeof settings);
    if (code) {
        free(arena);
        return error_set(error, error_from_code(code));
    }
    arena->flags = MALLOCX_ARENA(arena->number) | MALLOCX_TCACHE_NONE;
    arena_control(arena, "dirty_decay_ms", &(ssize_t){-1}, sizeof(ssize_t)); /* never */
    if (!claim_all(arena)) {
        store_arena_free(arena);
        return error_set(error, error_from_code(-ENOMEM));
    }
    return arena;
}

void store_arena_free(struct store_arena *arena)
{
    if (arena)
        arena_control(arena, "destroy", NULL, 0);
    free(arena);
}

char *store_arena_alloc(const struct store_arena *arena, size_t size, size_t alignment)
{
    return mallocx(size, arena->flags | MALLOCX_LG_ALIGN(__builtin_ctzll(alignment)));
}

void store_arena_dealloc(char *block)
{
    dallocx(block, MALLOCX_TCACHE_NONE);
}

void store_arena_purge(const struct store_arena *arena)
{
    arena_control(arena, "purge", NULL, 0);
}
