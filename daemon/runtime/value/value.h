/*
 * A value is what a handle names. A *plain* value has contents and a queue. An alias or a part
 * covers a region of a plain value, its *base*. A range that a job lends (ranges.h) is a part that
 * belongs to no partition.
 *
 * The contents belong to whoever has the turn in the queues. `data` and `size` change only under a
 * write to the whole of a plain value that is not partitioned. `partition`, `shared` and the
 * partition's `removed` describe the value to the next job that enrolls, under the user's lock.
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
 * A mirror is a host's copy of a value of the daemon's. The host allocates and frees it. Only the
 * mirror of a plain value calls these.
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
    struct partition *partition; /* a plain value's own, or the one that this lies in a part of */
    char *data;                  /* NULL while unconstructed */
    size_t size;
    uint8_t kind;
    uint8_t node; /* the index of the NUMA node that it is bound to, plus one; or 0 */
    bool read_only;
    bool shared;       /* it has been named or published */
    uint32_t original; /* of a mirror: the number of its value's own queue in the daemon */
    char *type;        /* or NULL */
    struct storage *storage;

    struct region region;            /* of an alias or a part */
    size_t extent;                   /* the size that an alias or a part needs its base to have */
    const struct mirror_ops *mirror; /* or NULL */
    bool in_part;                    /* it is a part, or an alias of one */
    struct charge charge;            /* for this struct and its type; a mirror has none */
    void *block; /* of a range, in place of a charge: the memory from budget_alloc() that has it */
};

static_assert(offsetof(struct value, own_queue.error) == CACHE_LINE, "see above");
static_assert(sizeof(struct value) == 4 * CACHE_LINE, "its size is what a user is charged");

/* Makes an unconstructed plain value. `type` is copied, and may be NULL. */
struct value *value_new(struct storage *storage, const char *type, struct error **error);

/* Makes an alias. Whether its base is long enough is checked when a buffer on it is accepted. */
struct value *value_alias(struct value *parent, size_t offset, size_t size, bool writable,
                          struct error **error);

/* Makes an alias or a part of a plain value, with no check of the arguments. */
struct value *value_view(struct value *base, enum value_kind kind, struct queue *queue,
                         struct partition *partition, struct region region, struct error **error);

/* Makes a range in zeroed memory within `block`, which its last reference frees. */
void value_init_range(struct value *range, struct value *base, struct region region, void *block);

struct value *value_part(struct value *whole, struct partition *partition, size_t index,
                         struct error **error);

static inline struct value *value_ref(struct value *value)
{
    atomic_fetch_add_explicit(&value->refs, 1, memory_order_relaxed);
    return value;
}

/* The slow path of value_unref(): the last reference has gone. */
void value_destroy(struct value *value);

static inline void value_unref(struct value *value)
{
    if (value && atomic_fetch_sub_explicit(&value->refs, 1, memory_order_acq_rel) == 1)
        value_destroy(value);
}

/* The address of the first byte. The caller holds a buffer on the value. */
static inline char *value_address(const struct value *value)
{
    return likely(value->kind == VALUE_PLAIN) ? value->data
                                              : value->base->data + value->region.offset;
}

/* The red zones around the contents of the value's base. */
static inline struct red_zones value_red_zones(const struct value *value)
{
    const struct value *base = value->base;
    return red_zones_at(base->data, base->size,
                        (uintptr_t)base->data - (uintptr_t)base->storage->base);
}

/*
 * Whether a writer of this value sets and checks the trailer. Parts are written side by side, so
 * only the part that ends at the trailer does.
 */
static inline bool value_owns_trailer(const struct value *value)
{
    return likely(value->kind == VALUE_PLAIN) || !value->in_part ||
           (value->extent == value->base->size && value->region.row_size > 0);
}

/* Whether the type tags allow contents to go from one to the other. */
bool value_types_agree(const struct value *one, const struct value *other);

/*
 * Constructs or resizes a plain value, and keeps its old bytes if `keep`. Contents that were
 * damaged stay so. It fails only with error_store_full().
 */
MUST_USE struct error *value_resize(struct value *value, size_t size, bool keep);

/* Moves the contents of one plain value into another. */
void value_move(struct value *from, struct value *to);

/* The state of a value at one moment, as seen without a buffer on it. */
struct value_snapshot {
    uint64_t stamp; /* of its queue */
    bool busy;      /* a writer has it, and the rest is not known */
    bool constructed;
    size_t size;
    struct error *error; /* a new reference, or NULL */
};

/*
 * The caller holds the user's lock. For a partitioned plain value, `parts` gets the stamps of the
 * parts' queues, unless it is NULL.
 */
struct value_snapshot value_snapshot(struct value *value, uint64_t *parts);
