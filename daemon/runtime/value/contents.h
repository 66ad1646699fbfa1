/* What the holder of a buffer may do to its bytes: get the pointer, resize, take and copy. */
#pragma once

#include "daemon/runtime/value/buffer.h"

/* Readies the red zones before the holder gets the pointer, for the first time or after a move. */
void buffer_touch(struct buffer *buffer);

/* The holder's pointer, or NULL if it has no data. For an overwrite, asking counts as replacing. */
static inline void *buffer_data(struct buffer *buffer)
{
    if (buffer->state != BUFFER_HELD)
        return NULL;
    if (!buffer->touched)
        buffer_touch(buffer);
    return buffer_mapped(buffer, value_address(buffer->value));
}

/* The bytes that a resize would allocate, zero, copy or punch out. */
size_t buffer_resize_cost(const struct buffer *buffer, size_t size);

/* Constructs or resizes the value. The data may move. */
MUST_USE struct error *buffer_resize(struct buffer *buffer, size_t size);

/* Moves the contents of `from` into `to`, and leaves `from` unconstructed. */
MUST_USE struct error *buffer_take(struct buffer *from, struct buffer *to);

/* These copy a range that lies inside the data, whose rows count as packed end to end. */
void buffer_read(struct buffer *buffer, size_t offset, void *bytes, size_t size);
void buffer_write(struct buffer *buffer, size_t offset, const void *bytes, size_t size);
void buffer_copy(struct buffer *from, struct buffer *to, size_t offset, size_t size);
