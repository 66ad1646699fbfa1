/*
 * Second mappings of parts of the store. A pointer into the store itself cannot be taken back, but
 * a mapping that one view has to itself can be replaced by private memory.
 *
 * Filling a mapping's page tables takes time in proportion to its size. So those that nobody points
 * into any more are cached, for the next access to the same pages.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct mapping {
    const char *source; /* the first page in the store */
    size_t size;        /* in whole pages */
    char *base;
    char *room; /* the addresses that are reserved for it; NULL if there is no mapping */
    size_t room_size;
};

/* Maps the pages of these bytes, with their protection. Returns the bytes' new address or NULL. */
char *mapping_init(struct mapping *mapping, const char *data, size_t size);

/* Both leave no mapping, and accept none. The first is for one that still shows the store. */
void mapping_recycle(struct mapping *mapping);
void mapping_deinit(struct mapping *mapping);

/* Returns private zeros of the mapping's size, or NULL. */
char *mapping_new_copy(const struct mapping *mapping);
void mapping_free_copy(const struct mapping *mapping, char *copy);

/* Puts the copy in the place of the store's pages. With NULL, the pages can no longer be used. */
void mapping_replace(const struct mapping *mapping, char *copy);

/* A forked child gets no mapping unless this has asked for it. */
void mapping_set_inherited(const struct mapping *mapping, bool is_inherited);

/* Empties the cache, before a store is unmapped or in a forked child. */
void mappings_flush(bool is_in_child);
