/*
 * A jemalloc arena that hands out a range of a store's addresses. It never touches their bytes, and
 * keeps its metadata elsewhere, since clients can write anywhere in the memfd. No thread cache is
 * used: the default one mixes arenas, and would hand blocks of the store to malloc().
 *
 * The pages of a freed block stay held until a purge, which only the store asks for. So freeing is
 * quick, and the next block may find its pages there.
 */
#pragma once

#include "daemon/store/pages.h"

struct store_arena;

/* jemalloc's page size. */
size_t store_arena_page_size(void);

/* Whether jemalloc runs with opt.cache_oblivious, which pads each large block with a page. */
bool store_arena_pads_blocks(void);

/* The most addresses up to `size` that an arena can have, or 0 if that is too few. */
size_t store_arena_fit(size_t size);

/*
 * Makes an arena for `range`, which begins at a huge page and has a size from store_arena_fit().
 * Returns NULL with *error set.
 */
struct store_arena *store_arena_new(struct pages *pages, struct byte_range range,
                                    struct error **error);

/* Accepts NULL. */
void store_arena_free(struct store_arena *arena);

/* Returns a block's addresses, or NULL if the arena has no such range free. */
char *store_arena_alloc(const struct store_arena *arena, size_t size, size_t alignment);

/* Frees a block of any arena. */
void store_arena_dealloc(char *block);

/* Releases the pages that no block uses. */
void store_arena_purge(const struct store_arena *arena);
