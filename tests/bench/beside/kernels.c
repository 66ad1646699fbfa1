/* The kernels of a victim and its neighbour. All but `attach` take a struct work. */
#include "tests/bench/beside/board.h"

#include <phalanstery/parallel.h>

#include <pthread.h>
#include <unistd.h>

/* Maps the board at the path in the arguments, once in each process. Returns that process. */
static phl_step attach(phl_job *job)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    int error = board ? 0 : board_map(phl_args(job));
    pthread_mutex_unlock(&lock);
    if (error)
        return phl_fail(job, error, "cannot map %s", (const char *)phl_args(job));
    uint64_t host = (uint64_t)getpid();
    return phl_return(job, &host, sizeof host);
}

static phl_step compute(phl_job *job)
{
    work_do(phl_args(job));
    return PHL_DONE;
}

static phl_step blocking(phl_job *job)
{
    return compute(job);
}

static phl_step yielding(phl_job *job)
{
    return work_do(phl_args(job)) ? PHL_YIELD : PHL_DONE;
}

static phl_step sleeping(phl_job *job)
{
    (void)job;
    work_sleep();
    return PHL_DONE;
}

static phl_step tree(phl_job *job)
{
    struct work below = *(const struct work *)phl_args(job);
    if (below.depth-- == 0)
        return compute(job);
    for (int i = 0; i < 2; i++)
        phl_spawn(job, PHL_JOB(phl_self(job), PHL_ARGS(below)), NULL); /* a failure fails the job */
    return PHL_DONE;
}

static int loop(phl_chunk *chunk, uint64_t *passes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        passes[i] += work_do(chunk->args);
    return 0;
}
PHL_FOR(loop, uint64_t);

PHL_PLUGIN("beside", PHL_KERNEL(attach), PHL_KERNEL(compute),
           PHL_KERNEL(blocking, PHL_FLAGS(PHL_BLOCKING)), PHL_KERNEL(yielding),
           PHL_KERNEL(sleeping), PHL_KERNEL(tree), PHL_LOOP(loop));
