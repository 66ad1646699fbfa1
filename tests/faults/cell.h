/* A cell is a value whose words count up from a stamp, so that a torn or stray write shows. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    CELL_WORDS_MAX = 1024
};

/* How the kernel "mix" goes about it. It leaves the same stamp each way. */
enum style {
    STYLE_AT_ONCE,
    STYLE_IN_HALVES, /* yields with the cell torn */
    STYLE_BY_CHILD,
    STYLE_AFTER_PROMISE,
    STYLE_BY_TAKING, /* fills a value of its own, and moves the contents over */
    STYLES,
};

struct mix_args {
    uint64_t salt;
    uint32_t style;
    uint32_t words; /* the cell's new size */
};

static inline uint64_t stamp_mix(uint64_t target, uint64_t source, uint64_t salt)
{
    return (target * UINT64_C(0x9e3779b97f4a7c15) >> 7) + 3 * source + salt;
}

static inline void cell_fill(uint64_t *cell, size_t from, size_t to, uint64_t stamp)
{
    for (size_t i = from; i < to; i++)
        cell[i] = stamp + i;
}

static inline bool cell_is_whole(const uint64_t *cell, size_t size)
{
    if (!cell || size < sizeof *cell)
        return false;
    for (size_t i = 1; i < size / sizeof *cell; i++)
        if (cell[i] != cell[0] + i)
            return false;
    return true;
}
