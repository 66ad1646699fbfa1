/* The kernels of the benchmark. Every value is one uint64_t. */
#include "tests/bench/arithmetic.h"

#include <phalanstery/plugin.h>

#include <stdbool.h>

/* Takes `grain` steps of a linear congruential generator, each of which needs the one before. */
static uint64_t churn(uint64_t state, uint64_t grain)
{
    while (grain-- > 0) {
        state = UINT64_C(6364136223846793005) * state + UINT64_C(1442695040888963407);
        __asm__ volatile("" : "+r"(state)); /* no step may be merged or dropped */
    }
    return state;
}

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
    uint64_t mix = 1 + 3 * *number(job, 0) + 5 * *number(job, 1) + 7 * *number(job, 2);
    *number(job, 3) = churn(mix, *grain);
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
