/* What the benchmark's client, its kernels and the peers agree on. */
#ifndef BENCH_ARITHMETIC_H
#define BENCH_ARITHMETIC_H

#include <stdint.h>

enum {
    STENCIL_WIDTH = 8,
    FIB_MAX_N = 90, /* keeps the number of calls within 64 bits */
};

struct burn_args {
    uint64_t seed;
    uint64_t grain;
};

/* Folding the same terms in another order gives another sum, so a wrong schedule shows. */
static inline uint64_t fold(uint64_t sum, uint64_t term)
{
    return 31 * sum + term;
}

/* A one-to-one hash. It is not linear, so errors in a sum of hashes do not cancel out. */
static inline uint64_t scramble(uint64_t number)
{
    number = (number + 1) * UINT64_C(0x9e3779b97f4a7c15);
    number = (number ^ number >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    return number ^ number >> 32;
}

/* Takes `grain` steps of a linear congruential generator, each of which needs the one before. */
static inline uint64_t churn(uint64_t state, uint64_t grain)
{
    while (grain-- > 0) {
        state = UINT64_C(6364136223846793005) * state + UINT64_C(1442695040888963407);
        __asm__ volatile("" : "+r"(state)); /* no step may be merged or dropped */
    }
    return state;
}

/* The stencil's rows are rings. */
static inline unsigned left_of(unsigned column)
{
    return (column + STENCIL_WIDTH - 1) % STENCIL_WIDTH;
}

static inline unsigned right_of(unsigned column)
{
    return (column + 1) % STENCIL_WIDTH;
}

static inline uint64_t blend(uint64_t left, uint64_t middle, uint64_t right, uint64_t grain)
{
    return churn(1 + 3 * left + 5 * middle + 7 * right, grain);
}

/* The number of jobs in a workload of size n. */

static inline uint64_t one_job_each(uint64_t n)
{
    return n;
}

static inline uint64_t one_job_in_all(uint64_t n)
{
    return n > 0;
}

static inline uint64_t one_row_each(uint64_t n)
{
    return n * STENCIL_WIDTH;
}

/* The calls of fib(n) form a full binary tree with fib(n + 1) leaves. */
static inline uint64_t fib_calls(uint64_t n)
{
    uint64_t previous = 0;
    uint64_t leaves = 1;
    while (n-- > 0) {
        leaves += previous;
        previous = leaves - previous;
    }
    return 2 * leaves - 1;
}

#endif
