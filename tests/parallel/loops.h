/* What the tests of loops and their plugin agree on. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

struct triple {
    uint32_t number, square, index;
};

/* A polynomial hash, which is associative but changes with the order. */
struct hash {
    uint64_t value, power;
};

static inline struct hash hash_append(struct hash left, struct hash right)
{
    return (struct hash){left.value * right.power + right.value, left.power * right.power};
}

enum {
    HASH_BASE = 1000003,
    BINS = 1 << 15,
    LONG_CHUNK = 256,
};

struct histogram {
    uint32_t bins[BINS];
};

/* The elements of the kernels act, act_map, act_reduce and act_filter. */
enum action {
    NOTHING,
    FAIL,          /* with EDOM and its index */
    RETURN_ERROR,  /* -ERANGE, with no message */
    RETURN_NUMBER, /* which is no errno */
    MEET,          /* waits until `party` elements have come to do that */
    MEET_AND_FAIL,
    HOLD, /* waits until its chunk is stopping */
    MEET_AND_CRASH,
    SLEEP, /* for 100 microseconds */
};

/* Their last access. The test keeps a pointer, to use it while they run. */
struct board {
    atomic_uint arrived; /* elements that have begun to meet or to hold */
    atomic_uint released;
    atomic_uint slept;
    atomic_uint calls;
    atomic_size_t in_long_chunks; /* elements */
    unsigned party;
    uint64_t cost; /* act_with_cost keeps its phl_loop's `cost` here */
};
