/*
 * Copying and clearing the few bytes that each job has. Where a compiler knows a bound on the size
 * it turns memcpy() and memset() into string instructions, which take longer to start than these
 * take in all.
 */
#pragma once

#include "daemon/base/hints.h"

#include <stddef.h>
#include <string.h>

/* Copies between `width` and twice `width` bytes, with two moves that may overlap. */
static inline void copy_ends(char *to, const char *from, size_t size, size_t width)
{
    memcpy(to, from, width);
    memcpy(to + size - width, from + size - width, width);
}

static inline void bytes_copy(void *to, const void *from, size_t size)
{
    if (likely(size >= 8 && size <= 16)) {
        copy_ends(to, from, size, 8);
    } else if (size > 16 && size <= 32) {
        copy_ends(to, from, size, 16);
    } else if (size > 32 && size <= 64) {
        copy_ends(to, from, size, 32);
    } else if (size > 0) {
        __asm__("" : "+r"(size)); /* hides the bound on the size from the compiler */
        memcpy(to, from, size);
    }
}

/* Zeroes a number of bytes that is known at compile time. */
static inline void bytes_clear(char *from, size_t size)
{
    enum {
        WIDTH = 16
    };
#pragma GCC unroll 16
    for (; size >= WIDTH; from += WIDTH, size -= WIDTH) {
        memset(from, 0, WIDTH);
        __asm__ volatile("" : : : "memory"); /* keeps these from becoming one memset() */
    }
    memset(from, 0, size);
}
