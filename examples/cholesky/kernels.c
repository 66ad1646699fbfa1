/*
 * The four steps of a tiled Cholesky factorisation. Each changes its last tile and reads the
 * others. Tiles are stored by rows, in place in the whole matrix.
 */
#include <phalanstery/plugin.h>

#include <cblas.h>
#include <errno.h>
#include <lapacke.h>

struct tile {
    double *at;
    int rows;
    int columns;
    int stride; /* in elements */
};

static struct tile tile(phl_job *job, size_t buffer)
{
    size_t rows = phl_rows(job, buffer);
    return (struct tile){
        .at = phl_data(job, buffer),
        .rows = (int)rows,
        .columns = (int)(phl_size(job, buffer) / rows / sizeof(double)),
        .stride = (int)(phl_stride(job, buffer) / sizeof(double)),
    };
}

/* A becomes L, where L L' = A. */
static phl_step potrf(phl_job *job)
{
    struct tile a = tile(job, 0);
    /* The lower triangle by rows is the upper one by columns, which LAPACKE need not copy. */
    int info = LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'U', a.rows, a.at, a.stride);
    if (info != 0)
        return phl_fail(job, EDOM, "cannot factor a tile: dpotrf returned %d", info);
    return PHL_DONE;
}

/* B becomes X, where X L' = B. */
static phl_step trsm(phl_job *job)
{
    struct tile l = tile(job, 0);
    struct tile b = tile(job, 1);
    cblas_dtrsm(CblasRowMajor, CblasRight, CblasLower, CblasTrans, CblasNonUnit, b.rows, b.columns,
                1, l.at, l.stride, b.at, b.stride);
    return PHL_DONE;
}

/* C -= A A', in the lower triangle. */
static phl_step syrk(phl_job *job)
{
    struct tile a = tile(job, 0);
    struct tile c = tile(job, 1);
    cblas_dsyrk(CblasRowMajor, CblasLower, CblasNoTrans, c.rows, a.columns, -1, a.at, a.stride, 1,
                c.at, c.stride);
    return PHL_DONE;
}

/* C -= A B'. */
static phl_step gemm(phl_job *job)
{
    struct tile a = tile(job, 0);
    struct tile b = tile(job, 1);
    struct tile c = tile(job, 2);
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, c.rows, c.columns, a.columns, -1, a.at,
                a.stride, b.at, b.stride, 1, c.at, c.stride);
    return PHL_DONE;
}

/* The daemon's workers already fill the cores, so each call stays on the thread that makes it. */
static int use_one_thread(void)
{
    openblas_set_num_threads(1);
    return 0;
}

PHL_PLUGIN_WITH_HOOKS("cholesky", use_one_thread, NULL, PHL_KERNEL(potrf), PHL_KERNEL(trsm),
                      PHL_KERNEL(syrk), PHL_KERNEL(gemm));
