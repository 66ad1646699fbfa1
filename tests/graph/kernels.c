/* Kernels that make children. */
#include <phalanstery/plugin.h>

#include <errno.h>
#include <semaphore.h>
#include <unistd.h>

enum {
    NAP_MS = 100,
};

static sem_t napped;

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

static phl_step nap(phl_job *job)
{
    (void)job;
    usleep(NAP_MS * 1000);
    sem_post(&napped);
    return PHL_DONE;
}

/* Its one step lasts while its child runs. */
static phl_step beside(phl_job *job)
{
    sem_init(&napped, 0, 0);
    phl_spawn(job, PHL_JOB(phl_kernel_named(job, "nap")), NULL);
    while (sem_wait(&napped) != 0)
        continue;
    return PHL_DONE;
}

/* Its step lasts until the job is canceled. */
static phl_step hang(phl_job *job)
{
    while (!phl_canceled(job))
        usleep(1000);
    return PHL_CANCELED;
}

/* Three children, each after it has waited for the one before. */
static phl_step in_turn(phl_job *job)
{
    int *spawned = phl_state(job);
    if (*spawned == 0)
        sem_init(&napped, 0, 0);
    if ((*spawned)++ == 3)
        return PHL_DONE;
    phl_spawn(job, PHL_JOB(phl_kernel_named(job, "nap")), NULL);
    return phl_join(job);
}

PHL_PLUGIN("kin", PHL_KERNEL(leaf), PHL_KERNEL(rot), PHL_KERNEL(family), PHL_KERNEL(tree),
           PHL_KERNEL(hang), PHL_KERNEL(nap, .flags = PHL_BLOCKING),
           PHL_KERNEL(beside, .flags = PHL_BLOCKING),
           PHL_KERNEL(in_turn, .state_size = sizeof(int)));
