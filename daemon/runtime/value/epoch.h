/* What a good, failed or canceled epoch does to each mode of access: the table in docs/model.md. */
#pragma once

#include "daemon/runtime/value/buffer.h"

/*
 * Whether the value has the bytes that the access asks for. On a good epoch, nothing else refuses
 * an access. The fast paths and early forwarding rely on that, and skip epoch_check() if this
 * holds.
 */
static inline bool buffer_has_its_bytes(const struct buffer *buffer)
{
    const struct value *value = buffer->value;
    if (likely(value->kind == VALUE_PLAIN))
        return value->data;
    return value->base->data && value->extent <= value->base->size;
}

/*
 * Applies the table to a buffer whose turn has come, and sets it to BUFFER_HELD or BUFFER_DENIED.
 * Returns the error that ends its holder, or NULL.
 */
MUST_USE struct error *epoch_check(struct buffer *buffer);

/* The error on the epoch of one granted ticket, with no new reference. NULL is good. */
struct error *epoch_state(const struct buffer *buffer, size_t ticket);

/* The error that a granted buffer finds among the epochs of all its tickets, likewise. */
struct error *epoch_worst_state(const struct buffer *buffer);

/* Sets the error on the epoch of one ticket of a granted writer. NULL is good. */
void epoch_mark(struct buffer *buffer, size_t ticket, struct error *error);

/* Makes the epochs of all the tickets of a granted writer good. */
void epoch_heal(struct buffer *buffer);

/* Whether a held buffer heals its epoch if it is closed without an error. */
bool epoch_is_healed_by(const struct buffer *buffer);
