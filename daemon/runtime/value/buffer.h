/*
 * A buffer is one access of a job or a client: the right to one epoch of a value. The job or the
 * lease that has it is its *holder*.
 *
 * A buffer has one ticket, and one more for each part if the value is partitioned. Lending it to
 * children opens an inner queue under each ticket. The children join those, and the holder joins
 * last to get the buffer back or to give it up. Only the outer queues have the state of the epoch.
 *
 * Most buffers are *simple*: a right with no modifier, to a part or to a plain value that has no
 * parts. The simple buffers of one value share one reference to it, and count themselves under the
 * lock of its queue. That needs a single value for each queue, so an alias is never simple, and
 * neither is a buffer that a child borrows.
 *
 * One thread at a time uses a buffer: the one that controls its holder. A buffer that is closed
 * before its turn stays in the queue with a reference to its holder, and the thread that grants it
 * retires it. A listing reads the tickets' stamps under the holder's lock, which keeps `parts` from
 * being freed.
 */
#pragma once

#include "daemon/runtime/outcome/outcome.h"
#include "daemon/runtime/value/value.h"

enum buffer_state {
    BUFFER_CLOSED,     /* or never enrolled */
    BUFFER_QUEUED,     /* not accepted yet, whether or not its turn has come */
    BUFFER_HELD,       /* its holder may use it; a reader stays here when it lends */
    BUFFER_DENIED,     /* its turn came, but its epoch has failed or its bytes are missing */
    BUFFER_LENT,       /* to children */
    BUFFER_RECLAIMING, /* lent, with the holder queued behind the children */
};

struct inner_queue {
    struct queue queue;
    struct ticket reclaim;
    struct range_set *ranges; /* in the first one: the open set of ranges.h, or NULL */
};

struct part_tickets {
    struct partition *partition;
    struct ticket tickets[]; /* one for each part */
};

struct buffer {
    struct ticket ticket;
    struct value *value;
    struct part_tickets *parts;       /* if the value was partitioned when this enrolled */
    struct inner_queue *inner_queues; /* one for each ticket, while lent */
    struct error *error;              /* once closed: what its tickets mark their epochs with */
    _Atomic uint32_t open;            /* once closed: the tickets yet to retire, plus one */
    uint8_t mode;
    uint8_t state;
    /* It was closed before its turn. Not a bit field, since another thread may be reading those. */
    bool closed_early;
    bool splits; /* the write that makes the partition; no bit field, for the same reason */
    bool is_simple : 1;
    bool touched : 1;     /* its holder has had the data since it last got the buffer */
    bool replaced : 1;    /* it, or a child that overwrites, has had the data at all */
    bool behind_read : 1; /* a lazy write that queues behind its own holder's read */
    bool merges : 1;      /* the write that removes it */
    bool claimed : 1;     /* a host has asked for it */
    bool mirrored : 1;    /* a host's mirror of the value says when it heals */
};

static inline uint32_t buffer_right(const struct buffer *buffer)
{
    return buffer->mode & PHL_RIGHT_MASK;
}

static inline size_t buffer_ticket_count(const struct buffer *buffer)
{
    return buffer->parts ? 1 + buffer->parts->partition->count : 1;
}

/* Whether it is closed, and no other thread will touch it again. */
static inline bool buffer_has_retired(const struct buffer *buffer)
{
    return buffer->state == BUFFER_CLOSED &&
           atomic_load_explicit(&buffer->open, memory_order_acquire) == 0;
}

/* Where the data is within the plain value. It has no rows when the holder has no data. */
static inline struct region buffer_region(const struct buffer *buffer)
{
    const struct value *value = buffer->value;
    if (buffer->state != BUFFER_HELD || !value->base->data)
        return (struct region){0};
    if (value->kind == VALUE_PLAIN)
        return (struct region){0, value->size, 1, value->size};
    return value->region;
}

/* Whether the holder is barred from resizing it: an alias, a part or a partitioned value. */
static inline bool buffer_is_fixed(const struct buffer *buffer)
{
    return buffer->value->kind != VALUE_PLAIN || buffer->parts;
}

static inline size_t buffer_size(const struct buffer *buffer)
{
    struct region region = buffer_region(buffer);
    return region.rows * region.row_size;
}

/* The first byte in the writable mapping, or NULL when the holder has no data. */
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

/* The red zones of a held buffer, in the mapping that buffer_mapped() chooses. */
static inline struct red_zones buffer_red_zones(const struct buffer *buffer)
{
    struct red_zones zones = value_red_zones(buffer->value);
    zones.data = buffer_mapped(buffer, zones.data);
    return zones;
}
