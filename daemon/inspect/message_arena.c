#include "daemon/inspect/message_arena.h"

#include "daemon/inspect/wire.h"

#include <stdlib.h>
#include <string.h>

struct message_arena_block {
    struct message_arena_block *next;
    max_align_t bytes[];
};

void *message_arena_alloc(struct message_arena *arena, size_t size)
{
    struct message_arena_block *block = calloc(1, sizeof *block + size);
    if (!block) {
        arena->is_out_of_memory = true;
        return NULL;
    }
    block->next = arena->blocks;
    arena->blocks = block;
    return block->bytes;
}

ProtobufCBinaryData message_arena_copy(struct message_arena *arena, ProtobufCBinaryData bytes)
{
    void *copy = bytes.len > 0 ? message_arena_alloc(arena, bytes.len) : NULL;
    return copy ? (ProtobufCBinaryData){bytes.len, memcpy(copy, bytes.data, bytes.len)}
                : (ProtobufCBinaryData){0};
}

Phlwire__Error *message_arena_copy_error(struct message_arena *arena, const struct error *error)
{
    Phlwire__Error *wire = message_arena_alloc(arena, sizeof *wire);
    if (wire) {
        wire_error(wire, error);
        wire->message = message_arena_copy(arena, wire->message);
    }
    return wire;
}

void *message_arena_messages(struct message_arena *arena, size_t count,
                             const ProtobufCMessageDescriptor *type)
{
    void **pointers =
        count ? message_arena_alloc(arena, count * (sizeof(void *) + type->sizeof_message)) : NULL;
    for (size_t i = 0; pointers && i < count; i++) {
        pointers[i] = (char *)(pointers + count) + i * type->sizeof_message;
        protobuf_c_message_init(type, pointers[i]);
    }
    return pointers;
}

void message_arena_clear(struct message_arena *arena)
{
    for (struct message_arena_block *next; arena->blocks; arena->blocks = next) {
        next = arena->blocks->next;
        free(arena->blocks);
    }
}
