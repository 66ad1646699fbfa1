/* The kernels that the protocol's tests run. */
#include <errno.h>
#include <phalanstery/plugin.h>

/* Multiplies each number in the buffer by the argument, and returns their new sum. */
static phl_step scale(phl_job *job)
{
    const int64_t *factor = phl_args(job);
    int64_t *numbers = phl_data(job, 0);
    int64_t sum = 0;
    for (size_t i = 0; i < phl_size(job, 0) / sizeof *numbers; i++) {
        numbers[i] *= *factor;
        sum += numbers[i];
    }
    return phl_return(job, &sum, sizeof sum);
}

/* Fails with its arguments as the message. */
static phl_step complain(phl_job *job)
{
    return phl_fail(job, EDOM, "%.*s", (int)phl_args_size(job), (const char *)phl_args(job));
}

PHL_PLUGIN("wire", PHL_KERNEL(scale), PHL_KERNEL(complain));
