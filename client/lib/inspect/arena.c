#include "client/lib/inspect/arena.h"

#include <stdlib.h>
#include <string.h>

struct arena_block {
    struct arena_block *next;
    max_align_t bytes[];
};

/* The first block holds the struct, and stays first. */
static void *arena_alloc(struct arena *arena, size_t size)
{
    struct arena_block *block = calloc(1, sizeof *block + size);
    struct arena_block **link = arena->first ? &arena->first->next : &arena->first;
    if (!block) {
        arena->out_of_memory = true;
        return NULL;
    }
    block->next = *link;
    *link = block;
    return block->bytes;
}

const char *arena_text(struct arena *arena, ProtobufCBinaryData text)
{
    char *copy = text.len > 0 ? arena_alloc(arena, text.len + 1) : NULL;
    return copy ? memcpy(copy, text.data, text.len) : "";
}

const void *arena_copy(struct arena *arena, const void *bytes, size_t size)
{
    void *copy = size > 0 ? arena_alloc(arena, size) : NULL;
    return copy ? memcpy(copy, bytes, size) : NULL;
}

const phl_error *arena_error(struct arena *arena, const Phlwire__Error *wire)
{
    phl_error *error = wire ? arena_alloc(arena, sizeof *error) : NULL;
    if (error)
        *error = (phl_error){wire->code, arena_text(arena, wire->message), wire->origin,
                             arena_text(arena, wire->kernel)};
    return error;
}

const void *arena_items(struct arena *arena, const struct item_type *type, const void *wires,
                        size_t count)
{
    static const void *const none[1];
    void **items = count > 0 ? arena_alloc(arena, count * (sizeof *items + type->size)) : NULL;
    if (!items)
        return none;
    for (size_t i = 0; i < count; i++) {
        items[i] = (char *)(items + count) + i * type->size;
        type->fill(arena, items[i], ((const void *const *)wires)[i]);
    }
    return items;
}

void *item_new(const struct item_type *type, const void *wire)
{
    struct arena arena = {0};
    void *item = arena_alloc(&arena, type->size);
    if (item)
        type->fill(&arena, item, wire);
    if (!arena.out_of_memory)
        return item;
    item_free(item);
    return NULL;
}

void item_free(void *item)
{
    struct arena_block *block = item ? (void *)((char *)item - sizeof *block) : NULL;
    for (struct arena_block *next; block; block = next) {
        next = block->next;
        free(block);
    }
}
