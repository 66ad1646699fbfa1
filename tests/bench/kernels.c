/* The kernels of the benchmark. Each uses the first uint64_t of a value. */
#include "tests/bench/arithmetic.h"

#include <phalanstery/plugin.h>

#include <stdbool.h>

static uint64_t *number(phl_job *job, size_t buffer)
{
    return phl_data(job, buffer);
}

static phl_step empty(phl_job *job)
{
    (void)job;
    return PHL_DONE;
}

static phl_step burn(phl_job *job)
{
    const struct burn_args *args = phl_args(job);
    churn(args->seed, args->grain);
    return PHL_DONE;
}

static phl_step chain(phl_job *job)
{
    const uint64_t *term = phl_args(job);
    uint64_t *sum = number(job, 0);
    *sum = fold(*sum, *term);
    return PHL_DONE;
}

static phl_step stencil(phl_job *job)
{
    const uint64_t *grain = phl_args(job);
    *number(job, 3) = blend(*number(job, 0), *number(job, 1), *number(job, 2), *grain);
    return PHL_DONE;
}

struct fib_state {
    phl_outcome children[2];
    bool spawned;
};

static phl_step fib_spawn(phl_job *job, struct fib_state *state, uint64_t n)
{
    for (size_t i = 0; i < 2; i++) {
        uint64_t smaller = n - 1 - i;
        int error = phl_spawn(job, PHL_JOB(phl_self(job), PHL_ARGS(smaller)), &state->children[i]);
        if (error)
            return phl_fail(job, error, "cannot spawn a child");
    }
    state->spawned = true;
    return phl_join(job);
}

static phl_step fib_add(phl_job *job, const struct fib_state *state)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < 2; i++) {
        uint64_t term;
        int size = phl_peek_result(job, state->children[i], &term, sizeof term);
        if (size < 0)
            return phl_fail(job, size, "a child has no result");
        sum += term;
    }
    return phl_return(job, &sum, sizeof sum);
}

static phl_step fib(phl_job *job)
{
    const uint64_t *n = phl_args(job);
    if (*n < 2)
        return phl_return(job, n, sizeof *n);
    struct fib_state *state = phl_state(job);
    return state->spawned ? fib_add(job, state) : fib_spawn(job, state, *n);
}

PHL_PLUGIN("bench", PHL_KERNEL(empty), PHL_KERNEL(burn), PHL_KERNEL(chain), PHL_KERNEL(stencil),
           PHL_KERNEL(fib, PHL_STATE(struct fib_state)));
