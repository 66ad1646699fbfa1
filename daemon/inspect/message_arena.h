/* Memory for the parts of a message, which is all freed together. All zeros is empty. */
#pragma once

#include "daemon/base/error.h"
#include "proto/phalanstery.pb-c.h"

struct arena {
    struct arena_block *blocks;
    bool is_starved; /* an allocation has failed, so the message is not whole */
};

void arena_clear(struct arena *arena);

/* Zeros and copies. Without memory these return NULL or nothing. */
void *arena_alloc(struct arena *arena, size_t size);
ProtobufCBinaryData arena_copy(struct arena *arena, ProtobufCBinaryData bytes);
Phlwire__Error *arena_copy_error(struct arena *arena, const struct error *error);

/* An array of pointers to new messages, for a repeated field. */
void *arena_messages(struct arena *arena, size_t count, const ProtobufCMessageDescriptor *type);
