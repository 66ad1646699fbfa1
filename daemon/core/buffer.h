/*
 * A buffer is one access of a job or a client: the right to one epoch of a value.
 *
 * It has one ticket, or one more for each part if the value is partitioned. To lend it to children
 * is to open an inner queue under each ticket. Children join those, and the holder joins last to
 * get the buffer back, or to give it up. The state of the epoch is always in the value's own queue.
 *
 * Most buffers are *direct*: a plain right to a plain value that has no parts, or to a part. Those
 * of one value share one reference to it, and count themselves under the lock of its queue. That
 * takes one value for each queue, so no alias is direct, and nothing that a child borrows.
 *
 * One thread at a time uses a buffer: the one that owns its holder. A buffer that is closed before
 * its turn stays in line with a reference to its holder, and whoever grants it retires it.
 * A listing reads the marks of its tickets, under the lock of the holder, which keeps the spread.
 */
#pragma once

#include "daemon/core/outcome.h"
#include "daemon/core/value.h"

enum buffer_state {
    BUFFER_CLOSED,     /* or never enrolled */
    BUFFER_QUEUED,     /* not judged yet, whether or not its turn has come */
    BUFFER_HELD,       /* a reader stays here when it lends */
    BUFFER_DENIED,     /* its turn came, and `maybe` turned a failure into no data */
    BUFFER_LENT,       /* to children */
    BUFFER_RECLAIMING, /* lent, with the holder in line behind the children */
};

struct loan {
    struct queue inner;
    struct ticket back;
};

struct spread {
    struct partition *partition;
    struct ticket tickets[]; /* one for each part */
};

struct buffer {
    struct ticket ticket;
    struct value *value;
    struct spread *spread; /* if the value was partitioned when this enrolled */
    struct loan *loans;    /* one for each ticket, while lent */
    struct fault *blame;   /* once closed: what its tickets mark their epochs with */
    _Atomic uint32_t open; /* once closed: the tickets that have yet to retire */
    uint8_t mode;
    uint8_t state;
    bool lingers; /* it was closed before its turn; set while a granter may read the bits below */
    bool direct : 1;
    bool touched : 1;     /* its holder has had the data since it last got the buffer */
    bool replaced : 1;    /* it, or a child that overwrites, has had the data at all */
    bool behind_read : 1; /* a lazy write that queues behind its own holder's read */
    bool splits : 1;      /* the write that makes the partition */
    bool merges : 1;      /* the write that removes it */
    bool claimed : 1;     /* a host has asked for it */
    bool mirrored : 1;    /* a host's mirror of the value says when it heals */
};

#define BUFFER_WHOLE SIZE_MAX

/* Order: buffer.c */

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
struct refusal buffer_enroll(struct buffer *buffer, struct outcome *holder, struct value *value,
                             uint32_t mode, size_t *waits);
struct refusal buffer_borrow(struct buffer *buffer, struct outcome *holder, struct buffer *lender,
                             size_t part, uint32_t mode, size_t *waits);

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
    if (!buffer->direct || buffer->ticket.queue->fault)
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

/* Takes up a buffer whose turn has come. Returns the fault that ends its holder, or NULL. */
struct fault *buffer_accept(struct buffer *buffer);

/*
 * Retires it, now or in its turn. A writer marks its epoch with `blame`, or heals it if there is
 * none and it has earned that. No call of `granted` may be outstanding.
 */
void buffer_close(struct buffer *buffer, struct fault *blame);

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

static inline uint32_t buffer_right(const struct buffer *buffer)
{
    return buffer->mode & PHL_RIGHT_MASK;
}

static inline size_t buffer_ticket_count(const struct buffer *buffer)
{
    return buffer->spread ? 1 + buffer->spread->partition->count : 1;
}

/* The state of the epoch: epoch.c */

/* What the state of the epoch means for this mode. Sets the buffer's state. */
struct fault *epoch_judge(struct buffer *buffer);

struct fault *epoch_state(const struct buffer *buffer, size_t ticket);

/* Sets the state of the epoch behind one ticket of a granted writer. NULL is good. */
void epoch_mark(struct buffer *buffer, size_t ticket, struct fault *fault);

void epoch_heal(struct buffer *buffer);

/* Whether a held buffer that is given up in good order heals its epoch. */
bool epoch_is_healed_by(const struct buffer *buffer);

/* The bytes: contents.c */

/* Where the data is. It has no rows when the holder has no data. */
static inline struct region buffer_region(const struct buffer *buffer)
{
    const struct value *value = buffer->value;
    if (buffer->state != BUFFER_HELD || !value->base->data)
        return (struct region){0};
    if (value->kind == VALUE_PLAIN)
        return (struct region){0, value->size, 1, value->size};
    return value->region;
}

/* Whether its size is not its holder's to change. */
static inline bool buffer_is_fixed(const struct buffer *buffer)
{
    return buffer->value->kind != VALUE_PLAIN || buffer->spread;
}

static inline size_t buffer_size(const struct buffer *buffer)
{
    struct region region = buffer_region(buffer);
    return region.rows * region.row_size;
}

/* NULL when the holder has no data. */
static inline char *buffer_address(const struct buffer *buffer)
{
    return buffer->state == BUFFER_HELD ? value_address(buffer->value) : NULL;
}

/* Whether an access fails if its contents are damaged. */
static inline bool mode_needs_undamaged(uint32_t mode, bool has_had_data)
{
    return !(mode & PHL_RECOVER) && ((mode & PHL_RIGHT_MASK) != PHL_OVERWRITE || has_had_data);
}

/* Whether an access to a whole value ends the damage, when it first takes the pointer. */
static inline bool mode_repairs(uint32_t mode)
{
    uint32_t right = mode & PHL_RIGHT_MASK;
    return right == PHL_OVERWRITE || (right == PHL_WRITE && (mode & PHL_RECOVER));
}

/* Moves an address of the store into the mapping that the holder's right gives it. */
static inline char *buffer_mapped(const struct buffer *buffer, char *address)
{
    const struct storage *storage = buffer->value->storage;
    if (buffer_right(buffer) != PHL_READ || storage->read_base == storage->base || !address)
        return address;
    return storage->read_base + (address - storage->base);
}

/* Of a held buffer, in that mapping. */
static inline struct red_zones buffer_red_zones(const struct buffer *buffer)
{
    struct red_zones zones = value_red_zones(buffer->value);
    zones.data = buffer_mapped(buffer, zones.data);
    return zones;
}

/* The holder of a held buffer is about to have its data, for the first time or at a new place. */
void buffer_touch(struct buffer *buffer);

/* The address for the holder. For an overwrite, asking counts as replacing. */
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

struct refusal buffer_resize(struct buffer *buffer, size_t size);
struct refusal buffer_take(struct buffer *from, struct buffer *to);

/* These copy a range that lies inside the data, whose rows count as packed end to end. */
void buffer_read(struct buffer *buffer, size_t offset, void *bytes, size_t size);
void buffer_write(struct buffer *buffer, size_t offset, const void *bytes, size_t size);
void buffer_copy(struct buffer *from, struct buffer *to, size_t offset, size_t size);
