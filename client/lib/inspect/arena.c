#include "client/lib/inspect/arena.h"

#include <stdlib.h>
#include <string.h>

struct parcel_block {
    struct parcel_block *next;
    max_align_t bytes[];
};

/* The first block holds the struct, and stays first. */
static void *parcel_alloc(struct parcel *parcel, size_t size)
{
    struct parcel_block *block = calloc(1, sizeof *block + size);
    struct parcel_block **link = parcel->first ? &parcel->first->next : &parcel->first;
    if (!block) {
        parcel->starved = true;
        return NULL;
    }
    block->next = *link;
    *link = block;
    return block->bytes;
}

const char *parcel_text(struct parcel *parcel, ProtobufCBinaryData text)
{
    char *copy = text.len > 0 ? parcel_alloc(parcel, text.len + 1) : NULL;
    return copy ? memcpy(copy, text.data, text.len) : "";
}

const void *parcel_copy(struct parcel *parcel, const void *bytes, size_t size)
{
    void *copy = size > 0 ? parcel_alloc(parcel, size) : NULL;
    return copy ? memcpy(copy, bytes, size) : NULL;
}

const phl_error *parcel_error(struct parcel *parcel, const Phlwire__Error *wire)
{
    phl_error *error = wire ? parcel_alloc(parcel, sizeof *error) : NULL;
    if (error)
        *error = (phl_error){wire->code, parcel_text(parcel, wire->message), wire->origin,
                             parcel_text(parcel, wire->kernel)};
    return error;
}

const void *parcel_items(struct parcel *parcel, const struct item_type *type, const void *wires,
                         size_t count)
{
    static const void *const none[1];
    void **items = count > 0 ? parcel_alloc(parcel, count * (sizeof *items + type->size)) : NULL;
    if (!items)
        return none;
    for (size_t i = 0; i < count; i++) {
        items[i] = (char *)(items + count) + i * type->size;
        type->fill(parcel, items[i], ((const void *const *)wires)[i]);
    }
    return items;
}

void *parcel_of(const struct item_type *type, const void *wire)
{
    struct parcel parcel = {0};
    void *item = parcel_alloc(&parcel, type->size);
    if (item)
        type->fill(&parcel, item, wire);
    if (!parcel.starved)
        return item;
    parcel_free(item);
    return NULL;
}

void parcel_free(void *item)
{
    struct parcel_block *block = item ? (void *)((char *)item - sizeof *block) : NULL;
    for (struct parcel_block *next; block; block = next) {
        next = block->next;
        free(block);
    }
}
