/*
 * A value is what a handle names: a plain value, which has storage and a queue, or a view of one.
 *
 * The contents belong to whoever holds the queues: they change only under a write to the whole of
 * a plain value that is not partitioned. `partition`, `shared` and `removed` describe the value to
 * the next job that enrolls, and so belong to the user's lock.
 */
#pragma once

#include "daemon/runtime/value/partition.h"
#include "daemon/runtime/value/red_zones.h"
#include "daemon/runtime/value/storage.h"

#include <assert.h>
#include <stdalign.h>

enum value_kind {
    VALUE_PLAIN,
    VALUE_ALIAS,
    VALUE_PART,
};

struct value;

/*
 * A mirror is a host's copy of a value of the daemon's. Its maker allocates it. Only a plain one
 * calls these.
 */
struct mirror_ops {
    /* It is about to give up its contents. */
    void (*detach)(struct value *value);
    /* It has new contents, or a new size. */
    void (*attach)(struct value *value);
    /* The last reference has gone. */
    void (*released)(struct value *value);
};

struct value {
    /* What every access changes is on one cache line. The queue's `error` begins the next. */
    alignas(64) atomic_size_t refs;
    struct queue own_queue;

    struct value *base; /* the plain value, which may be this one */
    struct queue *queue;
    struct partition *partition; /* of a plain value; or that which a view lies in a part of */
    char *data;                  /* NULL while unconstructed */
    size_t size;
    uint8_t kind;
    uint8_t node; /* the index of the NUMA node that it is bound to, plus one; or 0 */
    bool read_only;
    bool shared;       /* it has been named or published */
    uint32_t original; /* of a mirror: the number of its value's own queue in the daemon */
    char *type;        /* or NULL */
    struct storage *storage;

    struct region region;            /* of a view */
    size_t extent;                   /* the size that a view needs its base to have */
    const struct mirror_ops *mirror; /* or NULL */
    bool in_part;                    /* it is a part, or an alias of one */
    struct charge charge;            /* for this struct and its type; a mirror has none */
};

static_assert(offsetof(struct value, own_queue.error) == CACHE_LINE, "see above");
static_assert(sizeof(struct value) == 4 * CACHE_LINE, "its size is what a user is charged");

/* An unconstructed plain value. */
struct value *value_new(struct storage *storage, const char *type, struct error **error);

struct value *value_alias(struct value *parent, size_t offset, size_t size, bool writable,
                          struct error **error);

/* An alias or a part of a plain value, unchecked. */
struct value *value_view(struct value *base, enum value_kind kind, struct queue *queue,
                         struct partition *partition, struct region region, struct error **error);

struct value *value_part(struct value *whole, struct partition *partition, size_t index,
                         struct error **error);

static inline struct value *value_ref(struct value *value)
{
    atomic_fetch_add_explicit(&value->refs, 1, memory_order_relaxed);
    return value;
}

void value_destroy(struct value *value);

static inline void value_unref(struct value *value)
{
    if (value && atomic_fetch_sub_explicit(&value->refs, 1, memory_order_acq_rel) == 1)
        value_destroy(value);
}

/* The first byte, for whoever holds it. */
static inline char *value_address(const struct value *value)
{
    return likely(value->kind == VALUE_PLAIN) ? value->data
                                              : value->base->data + value->region.offset;
}

/* Of the plain value, whose contents they surround. */
static inline struct red_zones value_red_zones(const struct value *value)
{
    const struct value *base = value->base;
    return red_zones_at(base->data, base->size,
                        (uintptr_t)base->data - (uintptr_t)base->storage->base);
}

/* Parts are written side by side, so the trailer is left to the one that ends at it. */
static inline bool value_owns_trailer(const struct value *value)
{
    return likely(value->kind == VALUE_PLAIN) || !value->in_part ||
           value->extent == value->base->size;
}

/* Whether the type tags allow contents to go from one to the other. */
bool value_types_agree(const struct value *one, const struct value *other);

/*
 * Constructs or resizes a plain value, with its old bytes if `keep`. Bytes that were damaged stay
 * so. It fails only with error_store_full().
 */
MUST_USE struct error *value_resize(struct value *value, size_t size, bool keep);

/* Moves the contents of one plain value into another. */
void value_move(struct value *from, struct value *to);

/* What a value that others are using can be seen to be. */
struct value_snapshot {
    uint64_t mark; /* of its queue */
    bool busy;     /* a writer has it, and the rest is not known */
    bool constructed;
    size_t size;
    struct error *error; /* a new reference, or NULL */
};

/*
 * Under the user's lock. If it is a partitioned plain value, `parts` may be room for their marks.
 */
struct value_snapshot value_snapshot(struct value *value, uint64_t *parts);
