/*
 * An arena holds one item, a struct that the library returns to the program, and all that the item
 * points to, so that one call frees it. Once an allocation has failed, the functions return NULL or
 * "", and item_new() frees the arena.
 */
#pragma once

#include "client/lib/base/error.h"

#include <stdbool.h>

/* All zeros is an empty one. */
struct arena {
    struct arena_block *first;
    bool out_of_memory;
};

/* Copies a text and adds a zero byte. */
const char *arena_text(struct arena *arena, ProtobufCBinaryData text);

/* Copies bytes, aligned for any type. Returns NULL if `size` is 0. */
const void *arena_copy(struct arena *arena, const void *bytes, size_t size);
#define ARENA_NUMBERS(arena, wire, field)                                                          \
    arena_copy(arena, (wire)->field, (wire)->n_##field * sizeof *(wire)->field)

/* Copies an error. Returns NULL if `wire` is NULL. */
const phl_error *arena_error(struct arena *arena, const Phlwire__Error *wire);

/* Fills in a struct of zeros from the message of the same name. */
typedef void item_filler(struct arena *arena, void *item, const void *wire);

struct item_type {
    size_t size;
    item_filler *fill;
};

/*
 * Makes a struct from each of the messages, and returns an array of pointers to them. The array is
 * not NULL even if it is empty.
 */
const void *arena_items(struct arena *arena, const struct item_type *type, const void *wires,
                        size_t count);

/*
 * Makes an item from a message, in an arena of its own. Returns NULL if memory runs out. The caller
 * frees it with item_free().
 */
void *item_new(const struct item_type *type, const void *wire);

/* Frees an item and its arena. Accepts NULL. */
void item_free(void *item);
