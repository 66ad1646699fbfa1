#include "tests/bench/tiled/step.h"

#include <cblas.h>
#include <lapacke.h>

void step_apply(enum step_kind kind, int width, double *const *tiles)
{
    switch (kind) {
    case POTRF:
        LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'L', width, tiles[0], width);
        break;
    case TRSM:
        cblas_dtrsm(CblasColMajor, CblasRight, CblasLower, CblasTrans, CblasNonUnit, width, width,
                    1, tiles[0], width, tiles[1], width);
        break;
    case SYRK:
        cblas_dsyrk(CblasColMajor, CblasLower, CblasNoTrans, width, width, -1, tiles[0], width, 1,
                    tiles[1], width);
        break;
    case GEMM:
        cblas_dgemm(CblasColMajor, CblasNoTrans, CblasTrans, width, width, width, -1, tiles[0],
                    width, tiles[1], width, 1, tiles[2], width);
        break;
    }
}

int step_use_one_thread(void)
{
    openblas_set_num_threads(1);
    return 0;
}
