/*
 * What kernels and the client do to bytes. Each actor has a hash of all that it has seen, and that
 * goes into all that it writes, so any two accesses in the wrong order change what comes out.
 */
#pragma once

#include "tests/oracle/script.h"

enum {
    SAW_NO_DATA = -1
};

struct region {
    unsigned char *data; /* or NULL */
    size_t size;
    size_t rows;
    size_t stride;
};

static inline uint64_t hash_in(uint64_t hash, uint64_t word)
{
    hash = (hash + word + 1) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 29;
}

static inline struct region region_flat(void *data, size_t size)
{
    return (struct region){data, size, 1, size};
}

static inline unsigned char *region_byte(struct region region, size_t index)
{
    size_t row_size = region.size / region.rows;
    return region.data + index / row_size * region.stride + index % row_size;
}

/* Returns SAW_NO_DATA, or the size in the high half and a digest of what was there in the low. */
static inline int64_t region_touch(struct region region, uint32_t right, uint64_t *hash)
{
    if (!region.data)
        return SAW_NO_DATA;
    uint64_t digest = region.rows;
    for (size_t i = 0; i < region.size && right != PHL_OVERWRITE; i++)
        digest = hash_in(digest, *region_byte(region, i));
    *hash = hash_in(*hash, digest);
    for (size_t i = 0; i < region.size && right != PHL_READ; i++)
        *region_byte(region, i) = (unsigned char)hash_in(*hash, i);
    return (int64_t)(region.size << 32 | (uint32_t)digest);
}

/* Fills `size` bytes from a hash: the contents of a new value, or a result. */
static inline void bytes_invent(void *bytes, size_t size, uint64_t hash)
{
    region_touch(region_flat(bytes, size), PHL_OVERWRITE, &hash);
}

/* What a peek at a final outcome gives: the error's code, or a digest of the result. */
static inline int64_t result_digest(int size_or_code, void *result, uint64_t *hash)
{
    if (size_or_code < 0)
        return size_or_code;
    return region_touch(region_flat(result, (size_t)size_or_code), PHL_READ, hash);
}
