/*
 * Memory for one struct that the library hands out, and for all that it points to. After a failure
 * its functions return NULL or "", and parcel_of() drops it.
 */
#pragma once

#include "client/lib/base/error.h"

#include <stdbool.h>

/* All zeros is an empty one. */
struct parcel {
    struct parcel_block *first;
    bool starved;
};

/* Copies, aligned for any type. That of a text ends in a zero byte. */
const char *parcel_text(struct parcel *parcel, ProtobufCBinaryData text);
const void *parcel_copy(struct parcel *parcel, const void *bytes, size_t size);
#define PARCEL_NUMBERS(parcel, wire, field)                                                        \
    parcel_copy(parcel, (wire)->field, (wire)->n_##field * sizeof *(wire)->field)

/* NULL for NULL. */
const phl_error *parcel_error(struct parcel *parcel, const Phlwire__Error *wire);

/* Fills in a struct of zeros from the message of the same name. */
typedef void parcel_filler(struct parcel *parcel, void *item, const void *wire);

struct item_type {
    size_t size;
    parcel_filler *fill;
};

/* An array of pointers to structs, one for each of the messages. Never NULL for none. */
const void *parcel_items(struct parcel *parcel, const struct item_type *type, const void *wires,
                         size_t count);

/* Makes a parcel from a message, and returns its struct or NULL. */
void *parcel_of(const struct item_type *type, const void *wire);

/* Takes the struct. Accepts NULL. */
void parcel_free(void *item);
