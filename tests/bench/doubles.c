#include "tests/bench/doubles.h"

#include "tests/bench/arithmetic.h"

enum {
    LANES = 8, /* sums side by side, so that memory is the limit and not the adder */
};

void doubles_increment(double *x, size_t count)
{
    for (size_t i = 0; i < count; i++)
        x[i] += 1;
}

void doubles_triple(const double *restrict x, double *restrict y, size_t count)
{
    for (size_t i = 0; i < count; i++)
        y[i] = 3 * x[i];
}

double doubles_sum(const double *x, size_t count)
{
    double lanes[LANES] = {0};
    size_t i = 0;
    for (; count - i >= LANES; i += LANES) {
#pragma GCC unroll 8
        for (size_t lane = 0; lane < LANES; lane++)
            lanes[lane] += x[i + lane];
    }
    double sum = 0;
    for (; i < count; i++)
        sum += x[i];
    for (size_t lane = 0; lane < LANES; lane++)
        sum += lanes[lane];
    return sum;
}

uint64_t doubles_checksum(const double *x, size_t count)
{
    uint64_t checksum = 0;
    for (size_t i = 0; i < count; i++)
        checksum = fold(checksum, (uint64_t)x[i]);
    return checksum;
}
