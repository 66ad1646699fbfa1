/* Stands in for the Cholesky example's plugin on tiles of one element, and gets them wrong. */
#include <phalanstery/plugin.h>

#include <math.h>

static phl_step potrf(phl_job *job)
{
    double *a = phl_data(job, 0);
    *a = sqrt(*a) * (1 + 1e-9);
    return PHL_DONE;
}

static phl_step trsm(phl_job *job)
{
    *(double *)phl_data(job, 1) = NAN;
    return PHL_DONE;
}

static phl_step idle(phl_job *job)
{
    (void)job;
    return PHL_DONE;
}

PHL_PLUGIN("cholesky", PHL_KERNEL(potrf), PHL_KERNEL(trsm), {.name = "syrk", .step = idle},
           {.name = "gemm", .step = idle});
