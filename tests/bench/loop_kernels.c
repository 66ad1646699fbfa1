#include "tests/bench/doubles.h"

#include <phalanstery/parallel.h>

static int seed(phl_chunk *chunk, double *x, size_t count)
{
    for (size_t i = 0; i < count; i++)
        x[i] = doubles_seed(chunk->first + i);
    return 0;
}
PHL_FOR(seed, double);

static int increment(phl_chunk *chunk, double *x, size_t count)
{
    (void)chunk;
    doubles_increment(x, count);
    return 0;
}
PHL_FOR(increment, double);

static int triple(phl_chunk *chunk, const double *x, double *y, size_t count)
{
    (void)chunk;
    doubles_triple(x, y, count);
    return 0;
}
PHL_MAP(triple, double, double);

static int sum(phl_chunk *chunk, const double *x, double *total, size_t count)
{
    (void)chunk;
    *total = doubles_sum(x, count);
    return 0;
}

static int add(phl_chunk *chunk, double *left, const double *right)
{
    (void)chunk;
    *left += *right;
    return 0;
}
PHL_REDUCE(sum, double, double, add);

PHL_PLUGIN("doubles", PHL_LOOP(seed), PHL_LOOP(increment), PHL_LOOP(triple), PHL_LOOP(sum));
