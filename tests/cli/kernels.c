/* Kernels that leave jobs in the states that listings show. */
#include <phalanstery/plugin.h>

#include <errno.h>
#include <stdbool.h>

static phl_step echo(phl_job *job)
{
    return phl_return(job, phl_args(job), phl_args_size(job));
}

static phl_step fail(phl_job *job)
{
    return phl_fail(job, EDOM, "%.*s", (int)phl_args_size(job), (const char *)phl_args(job));
}

/* Reports progress, and then waits for its lazy buffer. */
static phl_step park(phl_job *job)
{
    bool *parked = phl_state(job);
    if (*parked)
        return PHL_DONE;
    *parked = true;
    phl_progress(job, 3, 10);
    return phl_await_buffer(job, 0);
}

PHL_PLUGIN("scene", PHL_KERNEL(echo), PHL_KERNEL(fail), PHL_KERNEL(park, PHL_STATE(bool)));
