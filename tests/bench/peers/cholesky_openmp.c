/* OpenMP tasks. The first element of a tile stands for all of it in their dependencies. */
#include "examples/common/support.h"
#include "tests/bench/peers/cholesky.h"

static void submit(const struct tiled *matrix, enum step_kind kind, const size_t *tiles)
{
    int width = (int)matrix->width;
    double *a = tiled_tile(matrix, tiles[0]);
    if (kind == POTRF) {
#pragma omp task depend(inout : a[0])
        step_apply(kind, width, (double *[]){a});
        return;
    }
    double *b = tiled_tile(matrix, tiles[1]);
    if (kind != GEMM) {
#pragma omp task depend(in : a[0]) depend(inout : b[0])
        step_apply(kind, width, (double *[]){a, b});
        return;
    }
    double *c = tiled_tile(matrix, tiles[2]);
#pragma omp task depend(in : a[0], b[0]) depend(inout : c[0])
    step_apply(kind, width, (double *[]){a, b, c});
}

double peer_factor(const struct tiled *matrix)
{
    double start;
    step_use_one_thread();
#pragma omp parallel
#pragma omp single
    {
        start = seconds();
        tiled_unroll(matrix, submit);
    }
    return seconds() - start;
}
