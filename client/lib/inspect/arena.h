/*
 * Memory for one struct that the library hands out, and for all that it points to. After a failure
 * its functions return NULL or "", and item_new() drops it.
 */
#pragma once

#include "client/lib/base/error.h"

#include <stdbool.h>

/* All zeros is an empty one. */
struct arena {
    struct arena_block *first;
    bool out_of_memory;
};

/* Copies, aligned for any type. That of a text ends in a zero byte. */
const char *arena_text(struct arena *arena, ProtobufCBinaryData text);
const void *arena_copy(struct arena *arena, const void *bytes, size_t size);
#define ARENA_NUMBERS(arena, wire, field)                                                          \
    arena_copy(arena, (wire)->field, (wire)->n_##field * sizeof *(wire)->field)

/* NULL for NULL. */
const phl_error *arena_error(struct arena *arena, const Phlwire__Error *wire);

/* Fills in a struct of zeros from the message of the same name. */
typedef void item_filler(struct arena *arena, void *item, const void *wire);

struct item_type {
    size_t size;
    item_filler *fill;
};

/* An array of pointers to structs, one for each of the messages. Never NULL for none. */
const void *arena_items(struct arena *arena, const struct item_type *type, const void *wires,
                        size_t count);

/* Makes a parcel from a message, and returns its struct or NULL. */
void *item_new(const struct item_type *type, const void *wire);

/* Takes the struct. Accepts NULL. */
void item_free(void *item);
