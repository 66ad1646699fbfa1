/* The work of the merge sort and of quicksort, which their kernels and the peers call. */
#ifndef BENCH_KEYS_H
#define BENCH_KEYS_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    SORT_DEFAULT_LEAF = 1024,
    SORT_MAX_LEAF = 1 << 28,
    SORT_MAX_LEAVES = 1 << 28,
};

/* The part of the input that one job sorts. A job with one leaf has no children. */
struct sort_range {
    uint64_t first; /* in keys */
    uint64_t leaves;
    uint64_t leaf_size; /* in keys */
};

/* The whole input of `sort N GRAIN`. */
static inline struct sort_range sort_whole(uint64_t n, uint64_t grain)
{
    struct sort_range whole = {0, n, grain ? grain : (uint64_t)SORT_DEFAULT_LEAF};
    return whole;
}

static inline size_t sort_key_count(struct sort_range range)
{
    return range.leaves * range.leaf_size;
}

/* `which` is 0 or 1. */
static inline struct sort_range sort_half(struct sort_range range, unsigned which)
{
    uint64_t left = range.leaves / 2;
    range.first += which * left * range.leaf_size;
    range.leaves = which ? range.leaves - left : left;
    return range;
}

static inline uint64_t sort_jobs(uint64_t leaves)
{
    return leaves ? 2 * leaves - 1 : 0;
}

void keys_fill(uint32_t *keys, size_t count);

/* Moves one of at least one key to its place, between the lower and the higher. Returns that. */
size_t keys_partition(uint32_t *keys, size_t count);

void keys_sort(uint32_t *keys, size_t count);

/* Writes the keys of a range with one leaf to `sorted`. */
void keys_sort_leaf(const uint32_t *input, struct sort_range range, uint32_t *sorted);

/* Merges the sorted halves of a range. */
void keys_merge(const uint32_t *left, const uint32_t *right, struct sort_range range,
                uint32_t *sorted);

uint64_t keys_checksum(const uint32_t *keys, size_t count);

#ifdef __cplusplus
}
#endif
#endif
