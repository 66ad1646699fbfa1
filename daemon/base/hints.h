/* What the compiler and the processor are told about a job's path. None of it changes a result. */
#pragma once

#include <stddef.h>

/*
 * All that a HOT_PATH function calls is inlined into it, except for functions with OWN_PATH, which
 * keeps a common but large one out of line, or with COLD_PATH, which is for rare ones.
 */
#define HOT_PATH __attribute__((flatten))
#define OWN_PATH __attribute__((noinline))
#define COLD_PATH __attribute__((cold, noinline))

/* For a function that returns an error which its caller then owns. */
#define MUST_USE __attribute__((warn_unused_result))

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

enum {
    CACHE_LINE = 64
};

/* Starts to fetch a cache line that is about to be written. The address need not be valid. */
static inline void prefetch_to_write(const void *line)
{
#ifdef __x86_64__
    __asm__("prefetchw (%0)" : : "r"(line)); /* the builtin needs -mprfchw for this */
#else
    __builtin_prefetch(line, 1);
#endif
}

static inline void prefetch_lines(const void *first, size_t count)
{
    for (size_t i = 0; i < count; i++)
        prefetch_to_write((const char *)first + i * CACHE_LINE);
}
