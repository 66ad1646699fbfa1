/* The arithmetic of the kernel "blend", which a test repeats without the daemon. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    WORDS_MAX = 1200, /* past the size that MPI sends eagerly */
};

struct recipe {
    uint64_t seed;
    int32_t code;    /* to fail with, or -ECANCELED, or 0 */
    uint32_t writes; /* 0, or the right to the last buffer */
};

static inline uint64_t blend_word(uint64_t hash, uint64_t word)
{
    hash = (hash + word + 1) * UINT64_C(6364136223846793005);
    return hash ^ hash >> 29;
}

static inline uint64_t blend_in(uint64_t hash, const uint64_t *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        hash = blend_word(hash, words[i]);
    return blend_word(hash, count);
}

static inline size_t blend_count(uint64_t hash)
{
    return hash % 8 ? hash / 8 % WORDS_MAX : 0;
}

static inline void blend_out(uint64_t hash, uint64_t *words)
{
    for (size_t i = 0; i < blend_count(hash); i++)
        words[i] = blend_word(hash, i);
}
