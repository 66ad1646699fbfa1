/* Kernels that make children. */
#include <phalanstery/plugin.h>

#include <errno.h>

static phl_step leaf(phl_job *job)
{
    (void)job;
    return PHL_DONE;
}

static phl_step rot(phl_job *job)
{
    return phl_fail(job, EIO, "the child failed");
}

/* Two children write its buffer in turn, and the second one fails. */
static phl_step family(phl_job *job)
{
    phl_access held = phl_write(phl_held(0));
    phl_spawn(job, PHL_JOB(phl_kernel_named(job, "leaf"), PHL_ACCESS(held), PHL_LABEL("elder")),
              NULL);
    phl_spawn(job, PHL_JOB(phl_kernel_named(job, "rot"), PHL_ACCESS(held), PHL_LABEL("younger")),
              NULL);
    return PHL_DONE;
}

/* A binary tree of 2^(levels + 1) - 1 jobs. */
static phl_step tree(phl_job *job)
{
    int levels = *(const int *)phl_args(job) - 1;
    for (int i = 0; levels >= 0 && i < 2; i++)
        phl_spawn(job, PHL_JOB(phl_self(job), PHL_ARGS(levels)), NULL);
    return PHL_DONE;
}

PHL_PLUGIN("kin", PHL_KERNEL(leaf), PHL_KERNEL(rot), PHL_KERNEL(family), PHL_KERNEL(tree));
