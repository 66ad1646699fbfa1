/* The work on one chunk of doubles, which both sides of the benchmark of loops call. */
#ifndef BENCH_DOUBLES_H
#define BENCH_DOUBLES_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Small whole numbers, so that every order of adding them is exact. */
static inline double doubles_seed(size_t index)
{
    return (double)(index % 1021);
}

void doubles_increment(double *x, size_t count);
void doubles_triple(const double *x, double *y, size_t count);
double doubles_sum(const double *x, size_t count);

/* Of whole numbers. It depends on their order. */
uint64_t doubles_checksum(const double *x, size_t count);

#ifdef __cplusplus
}
#endif
#endif
