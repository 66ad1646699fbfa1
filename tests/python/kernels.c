/* The plugin "compiled", which Python calls by its declarations. */
#include <phalanstery/plugin.h>

#include <errno.h>
#include <stdbool.h>

struct scale_args {
    double factor;
};

static phl_step scale(phl_job *job)
{
    const struct scale_args *args = phl_args(job);
    size_t length = phl_size(job, 0) / phl_rows(job, 0) / sizeof(double);
    for (size_t row = 0; row < phl_rows(job, 0); row++) {
        double *x = (double *)((char *)phl_data(job, 0) + row * phl_stride(job, 0));
        for (size_t i = 0; i < length; i++)
            x[i] *= args->factor;
    }
    return PHL_DONE;
}

/* Gives `out` the first element of each of the others. */
static phl_step firsts(phl_job *job)
{
    size_t count = phl_buffer_count(job) - 1;
    int code = phl_resize(job, count, count * sizeof(double));
    for (size_t i = 0; code == 0 && i < count; i++)
        ((double *)phl_data(job, count))[i] = *(const double *)phl_data(job, i);
    return code ? phl_fail(job, code, "cannot resize") : PHL_DONE;
}

struct echo_args {
    int8_t small;
    bool flag;
    uint16_t list[3];
    float ratio;
    char text[4];
};

static phl_step echo(phl_job *job)
{
    return phl_return(job, phl_args(job), phl_args_size(job));
}

static phl_step spoil(phl_job *job)
{
    return phl_fail(job, EDOM, "spoiled on purpose");
}

static const phl_field scale_fields[] = {PHL_FIELD(struct scale_args, factor, PHL_FLOAT)};
static const phl_operand scale_operands[] = {{"x", PHL_WRITE, "float64"}};
static const phl_operand firsts_operands[] = {{"in", PHL_READ | PHL_REPEATED, "float64"},
                                              {"out", PHL_OVERWRITE, "float64"}};
static const phl_field echo_fields[] = {
    PHL_FIELD(struct echo_args, small, PHL_INT),
    PHL_FIELD(struct echo_args, flag, PHL_BOOL),
    PHL_ARRAY_FIELD(struct echo_args, list, PHL_UINT),
    PHL_FIELD(struct echo_args, ratio, PHL_FLOAT),
    PHL_FIELD(struct echo_args, text, PHL_TEXT),
};

PHL_PLUGIN("compiled",
           PHL_KERNEL(scale, PHL_FIELDS(struct scale_args, scale_fields),
                      PHL_OPERANDS(scale_operands)),
           PHL_KERNEL(firsts, PHL_OPERANDS(firsts_operands)),
           PHL_KERNEL(echo, PHL_FIELDS(struct echo_args, echo_fields)), PHL_KERNEL(spoil));
