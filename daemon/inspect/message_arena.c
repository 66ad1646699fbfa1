#include "daemon/inspect/message_arena.h"

#include "daemon/inspect/wire.h"

#include <stdlib.h>
#include <string.h>

struct arena_block {
    struct arena_block *next;
    max_align_t bytes[];
};

void *arena_alloc(struct arena *arena, size_t size)
{
    struct arena_block *block = calloc(1, sizeof *block + size);
    if (!block) {
        arena->is_starved = true;
        return NULL;
    }
    block->next = arena->blocks;
    arena->blocks = block;
    return block->bytes;
}

ProtobufCBinaryData arena_copy(struct arena *arena, ProtobufCBinaryData bytes)
{
    void *copy = bytes.len > 0 ? arena_alloc(arena, bytes.len) : NULL;
    return copy ? (ProtobufCBinaryData){bytes.len, memcpy(copy, bytes.data, bytes.len)}
                : (ProtobufCBinaryData){0};
}

Phlwire__Error *arena_copy_error(struct arena *arena, const struct error *error)
{
    Phlwire__Error *wire = arena_alloc(arena, sizeof *wire);
    if (wire) {
        wire_error(wire, error);
        wire->message = arena_copy(arena, wire->message);
    }
    return wire;
}

void *arena_messages(struct arena *arena, size_t count, const ProtobufCMessageDescriptor *type)
{
    void **pointers =
        count ? arena_alloc(arena, count * (sizeof(void *) + type->sizeof_message)) : NULL;
    for (size_t i = 0; pointers && i < count; i++) {
        pointers[i] = (char *)(pointers + count) + i * type->sizeof_message;
        protobuf_c_message_init(type, pointers[i]);
    }
    return pointers;
}

void arena_clear(struct arena *arena)
{
    for (struct arena_block *next; arena->blocks; arena->blocks = next) {
        next = arena->blocks->next;
        free(arena->blocks);
    }
}
