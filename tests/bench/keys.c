#include "tests/bench/keys.h"

#include "tests/bench/arithmetic.h"

#include <string.h>

enum {
    INSERTION_LIMIT = 16,
};

void keys_fill(uint32_t *keys, size_t count)
{
    for (size_t i = 0; i < count; i++)
        keys[i] = (uint32_t)scramble(i);
}

static void insertion_sort(uint32_t *keys, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        uint32_t key = keys[i];
        size_t at = i;
        for (; at > 0 && keys[at - 1] > key; at--)
            keys[at] = keys[at - 1];
        keys[at] = key;
    }
}

/* The keys are random, so the last is as good a pivot as any. */
size_t keys_partition(uint32_t *keys, size_t count)
{
    uint32_t pivot = keys[count - 1];
    size_t lower = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t key = keys[i];
        keys[i] = keys[lower];
        keys[lower] = key;
        lower += key <= pivot;
    }
    return lower - 1;
}

/* qsort() is several times slower. */
void keys_sort(uint32_t *keys, size_t count) /* NOLINT(misc-no-recursion) */
{
    while (count > INSERTION_LIMIT) {
        size_t pivot = keys_partition(keys, count);
        keys_sort(keys + pivot + 1, count - pivot - 1);
        count = pivot;
    }
    insertion_sort(keys, count);
}

void keys_sort_leaf(const uint32_t *input, struct sort_range range, uint32_t *sorted)
{
    memcpy(sorted, input + range.first, range.leaf_size * sizeof *sorted);
    keys_sort(sorted, range.leaf_size);
}

void keys_merge(const uint32_t *left, const uint32_t *right, struct sort_range range,
                uint32_t *sorted)
{
    const uint32_t *left_end = left + sort_key_count(sort_half(range, 0));
    const uint32_t *right_end = right + sort_key_count(sort_half(range, 1));
    while (left < left_end && right < right_end) {
        int from_right = *right < *left;
        *sorted++ = from_right ? *right : *left;
        right += from_right;
        left += !from_right;
    }
    while (left < left_end)
        *sorted++ = *left++;
    while (right < right_end)
        *sorted++ = *right++;
}

uint64_t keys_checksum(const uint32_t *keys, size_t count)
{
    uint64_t checksum = 0;
    for (size_t i = 0; i < count; i++)
        checksum = fold(checksum, keys[i]);
    return checksum;
}
