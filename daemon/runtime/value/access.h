/*
 * A buffer's life in its value's queue: it enrolls, is accepted in its turn, may be lent to
 * children and claimed back, and retires. buffer.h says which thread may call these.
 */
#pragma once

#include "daemon/runtime/value/epoch.h"

#define BUFFER_WHOLE SIZE_MAX

/*
 * Counts the parts that this thread has joined by enrolling in whole values. Anyone may reset it.
 */
extern _Thread_local uint64_t parts_joined;

/* How many parts an access to the value would join, besides the value's own queue. */
static inline size_t buffer_parts_of(const struct value *value)
{
    const struct value *base = value->base;
    return value->queue == &base->own_queue && base->partition ? base->partition->count : 0;
}

/*
 * Enrolls a zeroed buffer in the value's queue, and in those of its parts. Adds to *waits how often
 * the holder's `granted` will be called. A buffer refused with -EDEADLK is still enrolled.
 */
MUST_USE struct error *buffer_enroll(struct buffer *buffer, struct outcome *holder,
                                     struct value *value, uint32_t mode, size_t *waits);

/*
 * Like buffer_enroll(), for a child: it enrolls inside the epoch of its parent's buffer `lender`.
 * `part` is an index or BUFFER_WHOLE.
 */
MUST_USE struct error *buffer_borrow(struct buffer *buffer, struct outcome *holder,
                                     struct buffer *lender, size_t part, uint32_t mode,
                                     size_t *waits);

/* Like buffer_borrow(), for a byte range of the lender. */
MUST_USE struct error *buffer_borrow_range(struct buffer *buffer, struct outcome *holder,
                                           struct buffer *lender, phl_range range, uint32_t mode,
                                           size_t *waits);

/*
 * The fast path of buffer_enroll(). At the ticket's turn, `granted` runs in place of the holder's
 * hook. Returns 1 if the ticket must wait, 0 if it is granted at once, and -1, with nothing
 * enrolled, if the buffer cannot be simple.
 */
int buffer_enroll_simple(struct buffer *buffer, struct outcome *holder, struct value *value,
                         uint32_t mode, work_fn *granted);

/* For a buffer whose turn has come: whether buffer_accept() would only set BUFFER_HELD. */
static inline bool buffer_needs_no_check(const struct buffer *buffer)
{
    return buffer->is_simple && !buffer->ticket.queue->error && buffer_has_its_bytes(buffer);
}

/*
 * Call this for each of a child's buffers, after it has borrowed them all. Its overwrite then lets
 * later siblings read the lender, but not the child itself.
 */
static inline void buffer_note_loan(struct buffer *lender, const struct buffer *borrowed)
{
    if (borrowed->state != BUFFER_CLOSED && (borrowed->mode & PHL_RIGHT_MASK) == PHL_OVERWRITE)
        lender->replaced = true;
}

/* Asks for a lazy or lent buffer. Returns how often the holder's `granted` will be called. */
size_t buffer_claim(struct buffer *buffer);

/* Whether buffer_claim() would find that the turn of a buffer which is not closed has come. */
bool buffer_has_turn(struct buffer *buffer);

/* Cancels the outstanding calls of `granted` where it can. Returns how many will not come. */
size_t buffer_withdraw(struct buffer *buffer);

/*
 * Gives the holder a buffer whose turn has come. Returns the error that ends the holder, or NULL.
 */
MUST_USE struct error *buffer_accept(struct buffer *buffer);

/*
 * Retires the buffer, now or in its turn. A writer marks its epoch with `error`. Without an error
 * it heals the epoch if epoch_is_healed_by() says so. No call of `granted` may be outstanding.
 */
void buffer_close(struct buffer *buffer, struct error *error);

/* Like buffer_close(), but leaves the epoch as it is. */
void buffer_close_unused(struct buffer *buffer);

/* Whether the two wait in a common queue of a value, or are mirrors of two that do. */
bool buffer_overlaps(const struct buffer *one, const struct buffer *other);

/* Who has the turn in a queue that a buffer waits in. */
struct queue_holders {
    const char *noun; /* the writer's kind of outcome; NULL if readers have the turn */
    phl_id writer;
    uint32_t readers;
    uint64_t queue; /* the queue's number; 0 if `writer` is a child that has borrowed a range */
};

/* Fills that in, or returns false if the holder is not waiting for this buffer. */
bool buffer_queue_holders(struct buffer *buffer, struct queue_holders *holders);
