/* y = a * x + y on floats: what the CPU's, OpenCL's and CUDA's kernel "axpy" have in common. */
#ifndef EXAMPLES_DEVICES_AXPY_H
#define EXAMPLES_DEVICES_AXPY_H

#include <phalanstery/plugin.h>

#include <errno.h>
#include <stdbool.h>

#define AXPY_IN_OPENCL                                                                             \
    "kernel void axpy(float a, global const float *x, global float *y)\n"                          \
    "{\n"                                                                                          \
    "    y[get_global_id(0)] += a * x[get_global_id(0)];\n"                                        \
    "}\n"

enum {
    AXPY_X,
    AXPY_Y,
};

struct axpy_args {
    float a;
};

static const phl_field axpy_fields[] = {PHL_FIELD(struct axpy_args, a, PHL_FLOAT)};
static const phl_operand axpy_operands[] = {{"x", PHL_READ, NULL}, {"y", PHL_WRITE, NULL}};

#define AXPY_PARTS                                                                                 \
    PHL_SUMMARY("Adds a times x to y"), PHL_FIELDS(struct axpy_args, axpy_fields),                 \
        PHL_OPERANDS(axpy_operands)

static inline bool axpy_fits(phl_job *job)
{
    size_t size = phl_size(job, AXPY_X);
    size_t rows = phl_rows(job, AXPY_X);
    return size == phl_size(job, AXPY_Y) &&
           (size == 0 || (rows == phl_rows(job, AXPY_Y) && size / rows % sizeof(float) == 0));
}

static inline phl_step axpy_refuse(phl_job *job)
{
    return phl_fail(
        job, EINVAL,
        "x and y must be floats in one shape, not %zu and %zu bytes in %zu and %zu rows",
        phl_size(job, AXPY_X), phl_size(job, AXPY_Y), phl_rows(job, AXPY_X), phl_rows(job, AXPY_Y));
}

#endif
