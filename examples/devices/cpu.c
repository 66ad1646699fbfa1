#include "examples/devices/axpy.h"

/* An alias may start at any byte. */
typedef float loose_float __attribute__((aligned(1)));

static loose_float *row_of(phl_job *job, size_t buffer, size_t row)
{
    return (loose_float *)((char *)phl_data(job, buffer) + row * phl_stride(job, buffer));
}

static phl_step axpy(phl_job *job)
{
    if (!axpy_fits(job))
        return axpy_refuse(job);
    const struct axpy_args *args = phl_args(job);
    size_t count = phl_size(job, AXPY_X) / sizeof(float);
    size_t rows = count ? phl_rows(job, AXPY_X) : 0;
    for (size_t row = 0; row < rows; row++) {
        const loose_float *x = row_of(job, AXPY_X, row);
        loose_float *y = row_of(job, AXPY_Y, row);
        for (size_t i = 0; i < count / rows; i++)
            y[i] += args->a * x[i];
    }
    return PHL_DONE;
}

PHL_PLUGIN("cpu", PHL_KERNEL(axpy, AXPY_PARTS));
