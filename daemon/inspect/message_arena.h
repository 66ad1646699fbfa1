/*
 * Memory for the parts of a protobuf message, which is all freed together. A zeroed struct is an
 * empty arena. When an allocation fails, the function returns NULL or empty bytes and the arena
 * remembers it, so a caller need only check once, before it sends the message.
 */
#pragma once

#include "daemon/base/error.h"
#include "proto/phalanstery.pb-c.h"

struct message_arena {
    struct message_arena_block *blocks;
    bool is_out_of_memory; /* an allocation has failed, so the message is not whole */
};

/* Frees all that was allocated. */
void message_arena_clear(struct message_arena *arena);

/* The memory is zeroed. */
void *message_arena_alloc(struct message_arena *arena, size_t size);
ProtobufCBinaryData message_arena_copy(struct message_arena *arena, ProtobufCBinaryData bytes);
Phlwire__Error *message_arena_copy_error(struct message_arena *arena, const struct error *error);

/* Returns an array of pointers to `count` new messages, for a repeated field. */
void *message_arena_messages(struct message_arena *arena, size_t count,
                             const ProtobufCMessageDescriptor *type);
