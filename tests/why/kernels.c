/* Kernels that wait in ways that those of the std plugin do not. */
#include <phalanstery/plugin.h>

#include <errno.h>

/* Waits for a promise that nobody keeps. */
static phl_step hope(phl_job *job)
{
    phl_promise *promise;
    phl_outcome outcome;
    if (phl_canceled(job) || phl_promise_new(job, &promise, &outcome) < 0)
        return PHL_DONE;
    return phl_await(job, outcome);
}

static phl_step fail(phl_job *job)
{
    return phl_fail(job, EDOM, "the child failed");
}

/* Hands its buffer to a child of the kernel that its arguments name. */
static phl_step delegate(phl_job *job)
{
    phl_kernel kernel = phl_kernel_named(job, phl_args(job));
    phl_spawn(job, PHL_JOB(kernel, PHL_ACCESS(phl_write(phl_held(0)))), NULL);
    return PHL_DONE;
}

/* Lends its read to a child, and waits for its lazy write of the same value behind that. */
static phl_step lend(phl_job *job)
{
    if (!phl_data(job, 0))
        return PHL_DONE;
    phl_spawn(job, PHL_JOB(phl_kernel_named(job, "hope"), PHL_ACCESS(phl_read(phl_held(0)))), NULL);
    phl_release(job, 0);
    return phl_await_buffer(job, 1);
}

/* Lends two ranges that overlap, and waits for the second child or for a timer. */
static phl_step overlap(phl_job *job)
{
    phl_outcome either[2];
    if (phl_canceled(job) || phl_timer_new(job, PHL_MS(3600000), &either[1]) < 0)
        return PHL_DONE;
    for (size_t i = 0; i < 2; i++)
        phl_spawn(job,
                  PHL_JOB(phl_kernel_named(job, i == 0 ? "hope" : "fail"),
                          PHL_ACCESS(phl_write(phl_held_range(job, 0, i, 2)))),
                  &either[0]);
    return phl_await_any(job, either, 2);
}

PHL_PLUGIN("why", PHL_KERNEL(overlap), PHL_KERNEL(lend), PHL_KERNEL(hope), PHL_KERNEL(fail),
           PHL_KERNEL(delegate));
