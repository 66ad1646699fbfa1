/* The kernels of `queens` and `tree`, which spawn a child for each child of their node. */
#include "tests/bench/trees.h"

#include <phalanstery/plugin.h>

struct state {
    unsigned count; /* is 0 in the first step */
    uint64_t sum;
    phl_outcome children[MAX_CHILDREN];
};

static inline phl_step spawn_children(phl_job *job, struct state *state, node_expander *expand)
{
    union node children[MAX_CHILDREN];
    state->count = expand(phl_args(job), children, &state->sum);
    if (state->count == 0)
        return phl_return(job, &state->sum, sizeof state->sum);
    for (unsigned i = 0; i < state->count; i++) {
        int error =
            phl_spawn(job, PHL_JOB(phl_self(job), PHL_ARGS(children[i])), &state->children[i]);
        if (error)
            return phl_fail(job, error, "cannot spawn a child");
    }
    return phl_join(job);
}

static phl_step add_results(phl_job *job, struct state *state)
{
    for (unsigned i = 0; i < state->count; i++) {
        uint64_t result;
        int size = phl_peek_result(job, state->children[i], &result, sizeof result);
        if (size < 0)
            return phl_fail(job, size, "a child has no result");
        state->sum += result;
    }
    return phl_return(job, &state->sum, sizeof state->sum);
}

static phl_step queens(phl_job *job)
{
    struct state *state = phl_state(job);
    return state->count ? add_results(job, state) : spawn_children(job, state, queens_expand);
}

static phl_step unbalanced(phl_job *job)
{
    struct state *state = phl_state(job);
    return state->count ? add_results(job, state) : spawn_children(job, state, unbalanced_expand);
}

PHL_PLUGIN("trees", PHL_KERNEL(queens, PHL_STATE(struct state)),
           PHL_KERNEL(unbalanced, PHL_STATE(struct state)));
