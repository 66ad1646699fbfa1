/*
 * The kernels of the basic workloads and of `fib`. Each uses the first uint64_t of a value. The
 * file is built a second time under another name, for jobs that alternate between two plugins.
 */
#include "tests/bench/arithmetic.h"
#include "tests/bench/tally.h"

#include <phalanstery/plugin.h>

#include <stdatomic.h>
#include <stdbool.h>

#ifndef PLUGIN_NAME
#define PLUGIN_NAME "bench"
#endif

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
    tally_add(churn(args->seed, args->grain));
    return PHL_DONE;
}

static phl_step consume(phl_job *job)
{
    tally_add(*number(job, 0));
    return PHL_DONE;
}

static phl_step total(phl_job *job)
{
    uint64_t sum = tally_total();
    return phl_return(job, &sum, sizeof sum);
}

/* A link of a chain that has no value. Only the order of the jobs protects the sum. */
static phl_step follow(phl_job *job)
{
    static _Atomic uint64_t shared_sum;
    const uint64_t *term = phl_args(job);
    uint64_t sum = fold(atomic_load_explicit(&shared_sum, memory_order_relaxed), *term);
    atomic_store_explicit(&shared_sum, sum, memory_order_relaxed);
    return phl_return(job, &sum, sizeof sum);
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

PHL_PLUGIN(PLUGIN_NAME, PHL_KERNEL(empty), PHL_KERNEL(burn), PHL_KERNEL(consume), PHL_KERNEL(total),
           PHL_KERNEL(follow), PHL_KERNEL(chain), PHL_KERNEL(stencil),
           PHL_KERNEL(fib, PHL_STATE(struct fib_state)));
