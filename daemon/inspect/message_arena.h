/*
 * Memory for the parts of a protobuf message, which is all freed together. A zeroed struct is an
 * empty arena. When an allocation fails, the function returns NULL or empty bytes and the arena
 * remembers it, so a caller need only check once, before it sends the message.
 */
#pragma once

#include "daemon/base/error.h"
#include "proto/phalanstery.pb-c.h"

struct arena {
    struct arena_block *blocks;
    bool is_starved; /* an allocation has failed, so the message is not whole */
};

/* Frees all that was allocated. */
void arena_clear(struct arena *arena);

/* The memory is zeroed. */
void *arena_alloc(struct arena *arena, size_t size);
ProtobufCBinaryData arena_copy(struct arena *arena, ProtobufCBinaryData bytes);
Phlwire__Error *arena_copy_error(struct arena *arena, const struct error *error);

/* Returns an array of pointers to `count` new messages, for a repeated field. */
void *arena_messages(struct arena *arena, size_t count, const ProtobufCMessageDescriptor *type);
