/* A buffer's place in the order of epochs: enrolling, lending to children, claiming and retiring.
 */
#pragma once

#include "daemon/runtime/value/buffer.h"

#define BUFFER_WHOLE SIZE_MAX

/* Counts the parts that this thread has enrolled in, through their wholes. Anyone may reset it. */
extern _Thread_local uint64_t parts_joined;

/* How many parts an access to the value would join, besides the value's own queue. */
static inline size_t buffer_parts_of(const struct value *value)
{
    const struct value *base = value->base;
    return value->queue == &base->own_queue && base->partition ? base->partition->count : 0;
}

/*
 * Both enroll a zeroed buffer, and add to *waits how often the holder's `granted` will be called.
 * A buffer that is refused with -EDEADLK is enrolled all the same.
 */
MUST_USE struct error *buffer_enroll(struct buffer *buffer, struct outcome *holder,
                                     struct value *value, uint32_t mode, size_t *waits);
MUST_USE struct error *buffer_borrow(struct buffer *buffer, struct outcome *holder,
                                     struct buffer *lender, size_t part, uint32_t mode,
                                     size_t *waits);

/*
 * Enrolls a direct buffer as buffer_enroll() would, but `granted` gets the ticket's work in place
 * of the holder's call. Returns how often that will be, or -1 if the buffer cannot be direct.
 */
int buffer_enroll_direct(struct buffer *buffer, struct outcome *holder, struct value *value,
                         uint32_t mode, work_fn *granted);

/* Whether buffer_accept() would only set the state to BUFFER_HELD. Its turn has come. */
static inline bool buffer_is_sound(const struct buffer *buffer)
{
    const struct value *value = buffer->value;
    if (!buffer->direct || buffer->ticket.queue->error)
        return false;
    if (likely(value->kind == VALUE_PLAIN))
        return value->data;
    return value->base->data && value->extent <= value->base->size;
}

/* Follows all the borrowing of one child, whose overwrite counts for its later siblings alone. */
static inline void buffer_note_loan(struct buffer *lender, const struct buffer *borrowed)
{
    if (borrowed->state != BUFFER_CLOSED && (borrowed->mode & PHL_RIGHT_MASK) == PHL_OVERWRITE)
        lender->replaced = true;
}

/* Asks for a lazy or lent buffer. Returns how often the holder's `granted` will be called. */
size_t buffer_claim(struct buffer *buffer);

/* Takes back those calls where it can, and returns how many will now not come. */
size_t buffer_withdraw(struct buffer *buffer);

/* Takes up a buffer whose turn has come. Returns the error that ends its holder, or NULL. */
MUST_USE struct error *buffer_accept(struct buffer *buffer);

/*
 * Retires it, now or in its turn. A writer marks its epoch with `blame`, or heals it if there is
 * none and it has earned that. No call of `granted` may be outstanding.
 */
void buffer_close(struct buffer *buffer, struct error *error);

/* Retires it and leaves the epoch as it is. */
void buffer_close_unused(struct buffer *buffer);

/* Whether the two wait in a common queue of a value, or are mirrors of two that do. */
bool buffer_overlaps(const struct buffer *one, const struct buffer *other);

/* Who is in the way of a buffer that its holder is waiting for. */
struct obstacle {
    const char *noun; /* of the writer; NULL if readers are */
    phl_id writer;
    uint32_t readers;
    uint64_t queue; /* its number */
};
bool buffer_obstacle(struct buffer *buffer, struct obstacle *obstacle);
