/* What the benchmark's client and kernels agree on. */
#ifndef BENCH_ARITHMETIC_H
#define BENCH_ARITHMETIC_H

#include <stdint.h>

struct burn_args {
    uint64_t seed;
    uint64_t grain;
};

/* Folding the same terms in another order gives another sum, so a wrong schedule shows. */
static inline uint64_t fold(uint64_t sum, uint64_t term)
{
    return 31 * sum + term;
}

#endif
