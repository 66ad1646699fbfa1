/*
 * A session's shared memory: a control page, a ring of requests and a table of outcomes.
 *
 * The client writes the ring and the daemon writes the table, but the client can write all of it.
 * So the daemon keeps its own copy of `head`, checks `tail`, and copies a record out before it
 * checks it. Invalid data here ends that session and nothing else.
 *
 * Two handshakes keep a wake-up from being lost. In each, both sides store and then load, all with
 * sequential consistency, so at least one sees the other:
 *
 *   client: store tail, load polled      daemon: store polled = 0, load tail
 *   client: store armed, load handle     daemon: store handle, load armed
 */
#pragma once

#include <assert.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    RING_BYTES = 1 << 20,
    RING_RECORD_MAX = 1 << 13, /* a larger request goes by socket */
    RING_SLOTS = 1 << 22,
    HANDLE_SLOT_MASK = (1 << 24) - 1,
    RECORD_VALUE_MAX = 4096,  /* bytes in a value that a record makes */
    RECORD_MEMBERS_MAX = 256, /* of a composite that a record makes */
    CREDIT_UNIT_MEMBERS = 8,
};

enum record_type {
    RECORD_PAD = 1, /* fills the end of the ring, because no record wraps */
    RECORD_SUBMIT = 2,
    RECORD_RELEASE = 3,
    RECORD_ACQUIRE = 4,
    RECORD_VALUE = 5, /* this type and the following ones cost credit */
    RECORD_ALIAS = 6,
    RECORD_COPY = 7,
    RECORD_COMBINE = 8,
    RECORD_EXTERNAL = 9,
};

struct record_header {
    uint32_t size; /* of the whole record, a multiple of 8 */
    uint32_t type;
};

struct record_access {
    uint64_t value;
    uint32_t mode;
    uint32_t reserved;
};

/* Followed by the accesses, the `after` handles, the arguments, the label and the executor. */
struct record_submit {
    struct record_header header;
    uint64_t kernel;
    uint64_t outcome;
    uint64_t timeout;
    uint16_t flags;
    uint16_t node_plus_one;
    int16_t priority;
    uint16_t access_count;
    uint16_t after_count;
    uint16_t args_size;
    uint16_t label_size;
    uint16_t executor_size;
};

struct record_release {
    struct record_header header;
    uint64_t handle;
    uint64_t used;
};

struct record_acquire {
    struct record_header header;
    uint64_t value;
    uint64_t buffer;
    uint64_t outcome;
    uint64_t mode;
};

/* Followed by the data and the type tag. */
struct record_value {
    struct record_header header;
    uint64_t value;
    uint16_t constructed;
    uint16_t size;
    uint16_t data_size; /* the rest of the value is zeros */
    uint16_t type_size;
};

struct record_alias {
    struct record_header header;
    uint64_t parent;
    uint64_t alias;
    uint64_t offset;
    uint64_t size;
    uint64_t writable;
};

struct record_copy {
    struct record_header header;
    uint64_t source;
    uint64_t target;
    uint64_t outcome;
};

/* Followed by the members' handles. */
struct record_combine {
    struct record_header header;
    uint64_t outcome;
    uint32_t rule;
    uint32_t member_count;
};

struct record_external {
    struct record_header header;
    uint64_t outcome;
};

struct credit_amount {
    uint32_t bytes; /* of the store */
    uint32_t units; /* of the daemon's own memory */
};

/* What an alias, a copy or an external costs. */
#define CREDIT_ONE_UNIT ((struct credit_amount){0, 1})

static inline uint64_t credit_pack(struct credit_amount amount)
{
    return (uint64_t)amount.units << 32 | amount.bytes;
}

static inline struct credit_amount credit_unpack(uint64_t word)
{
    return (struct credit_amount){(uint32_t)word, (uint32_t)(word >> 32)};
}

static inline bool credit_covers(struct credit_amount credit, struct credit_amount cost)
{
    return cost.bytes <= credit.bytes && cost.units <= credit.units;
}

/* What the store adds to the size of a value that is not empty. */
#define CREDIT_RED_ZONES 96

/*
 * The size with its red zones is rounded up as in the store: to 64 bytes, or to one of four sizes
 * for each power of two.
 */
static inline struct credit_amount credit_for_value(uint32_t size)
{
    size += size > 0 ? CREDIT_RED_ZONES : 0;
    uint32_t step = 64;
    while (size > 8 * step)
        step *= 2;
    return (struct credit_amount){(size + step - 1) & ~(step - 1), 1};
}

static inline struct credit_amount credit_for_members(uint32_t count)
{
    return (struct credit_amount){0, 1 + count / CREDIT_UNIT_MEMBERS};
}

/*
 * An outcome or a buffer is pending until `handle` equals its handle. The daemon writes the other
 * fields first, once for each handle, and never after it has admitted that handle's release. So the
 * client may reuse a slot as soon as it has sent the release.
 */
struct outcome_slot {
    _Atomic uint64_t handle;
    _Atomic uint64_t armed; /* the client sets it to the handle to get a Settled event */
    uint32_t state;
    uint32_t result_size;
    int32_t code;
    uint32_t reserved;
    unsigned char result[32];
};

/* The result of a buffer that was granted. */
struct buffer_view {
    uint64_t offset; /* into the store, or VIEW_NO_DATA */
    uint64_t size;
    uint64_t rows;
    uint64_t stride;
};
#define VIEW_NO_DATA UINT64_MAX

/* Positions count bytes since the session began. Fields are two cache lines apart. */
struct session_memory {
    alignas(128) _Atomic uint64_t tail; /* the client has written up to here */
    alignas(128) _Atomic uint64_t head; /* the daemon has read up to here */
    /* A client that finds 0 after moving the tail sets 1 and sends a doorbell. */
    alignas(128) _Atomic uint32_t polled;
    alignas(128) _Atomic uint64_t finished; /* as in the Progress event */
    /* See credit_pack(). The daemon adds to it or clears it, and the client subtracts from it. */
    alignas(128) _Atomic uint64_t credit;
    _Atomic uint64_t handle_slots; /* a new handle in a slot below this takes no memory */
    alignas(4096) unsigned char ring[RING_BYTES];
    struct outcome_slot slots[RING_SLOTS];
};

/* How much of the struct a session uses if its Welcome allows so many handles. */
static inline size_t session_memory_size(size_t slots)
{
    return offsetof(struct session_memory, slots) + slots * sizeof(struct outcome_slot);
}

static_assert(sizeof(struct record_access) == 16, "the layout is part of the protocol");
static_assert(sizeof(struct record_submit) == 48, "the layout is part of the protocol");
static_assert(sizeof(struct record_release) == 24, "the layout is part of the protocol");
static_assert(sizeof(struct record_acquire) == 40, "the layout is part of the protocol");
static_assert(sizeof(struct record_value) == 24, "the layout is part of the protocol");
static_assert(sizeof(struct record_alias) == 48, "the layout is part of the protocol");
static_assert(sizeof(struct record_copy) == 32, "the layout is part of the protocol");
static_assert(sizeof(struct record_combine) == 24, "the layout is part of the protocol");
static_assert(sizeof(struct record_external) == 16, "the layout is part of the protocol");
static_assert(sizeof(struct outcome_slot) == 64, "the layout is part of the protocol");
static_assert(sizeof(struct buffer_view) == 32, "a view is an outcome's result");
static_assert(sizeof(struct session_memory) == 4096 + RING_BYTES + 64 * (uint64_t)RING_SLOTS,
              "the layout is part of the protocol");
