/* A merge sort in which each job creates two values, and a child sorts one half into each. */
#include "tests/bench/keys.h"

#include <phalanstery/plugin.h>

/* The job's buffers. It creates the last two. */
enum {
    INPUT,
    OUTPUT,
    LEFT,
    RIGHT,
};

static phl_step spawn_halves(phl_job *job, struct sort_range range)
{
    for (unsigned i = 0; i < 2; i++) {
        int buffer = phl_create(job);
        if (buffer < 0)
            return phl_fail(job, buffer, "cannot create a value");
        struct sort_range half = sort_half(range, i);
        int error = phl_spawn(
            job,
            PHL_JOB(phl_self(job), PHL_ARGS(half),
                    PHL_ACCESS(phl_read(phl_held(INPUT)), phl_overwrite(phl_held(buffer)))),
            NULL);
        if (error)
            return phl_fail(job, error, "cannot spawn a child");
    }
    return phl_await_buffer(job, LEFT);
}

static phl_step write_output(phl_job *job, struct sort_range range)
{
    int error = phl_resize(job, OUTPUT, sort_key_count(range) * sizeof(uint32_t));
    if (error)
        return phl_fail(job, error, "cannot make room for the sorted keys");
    if (range.leaves == 1)
        keys_sort_leaf(phl_data(job, INPUT), range, phl_data(job, OUTPUT));
    else
        keys_merge(phl_data(job, LEFT), phl_data(job, RIGHT), range, phl_data(job, OUTPUT));
    return PHL_DONE;
}

static phl_step sort(phl_job *job)
{
    const struct sort_range *range = phl_args(job);
    unsigned *steps = phl_state(job);
    unsigned step = (*steps)++;
    if (range->leaves == 1 || step == 2)
        return write_output(job, *range);
    return step == 0 ? spawn_halves(job, *range) : phl_await_buffer(job, RIGHT);
}

PHL_PLUGIN("keys", PHL_KERNEL(sort, PHL_STATE(unsigned)));
