#include "tests/bench/trial.h"

#include "examples/common/support.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

void trial_load(const struct trial *trial, const char *plugin)
{
    char relative[PATH_MAX];
    snprintf(relative, sizeof relative, ".libs/%s.so", plugin);
    char *path = beside_program(relative);
    int result = phl_plugin_load(trial->connection, path, trial->plugin_flags);
    free(path);
    must(result);
}

phl_kernel trial_kernel(const struct trial *trial, const char *name)
{
    phl_kernel kernel;
    must(phl_kernel_find(trial->connection, name, &kernel));
    return kernel;
}

uint64_t trial_call(const struct trial *trial, const phl_job_spec *spec)
{
    phl_outcome outcome;
    uint64_t result;
    must(phl_submit(trial->connection, spec, &outcome));
    must(phl_result(outcome, &result, sizeof result));
    must(phl_outcome_free(outcome));
    return result;
}

void await_done(phl_outcome outcome)
{
    if (must(phl_wait(outcome, PHL_FOREVER)) != PHL_DONE)
        must(phl_result(outcome, NULL, 0)); /* fails, and says why */
    must(phl_outcome_free(outcome));
}

void round_trip(phl_connection *connection, const phl_job_spec *spec)
{
    phl_outcome outcome;
    must(phl_submit(connection, spec, &outcome));
    await_done(outcome);
}

uint64_t number_in(phl_value value)
{
    uint64_t number;
    must(phl_value_get(value, &number, sizeof number));
    return number;
}

void *borrow(phl_value value, uint32_t mode, phl_buffer *buffer)
{
    void *data;
    must(phl_acquire(value, mode, buffer, NULL));
    must(phl_buffer_map(*buffer, PHL_FOREVER, &data, NULL));
    return data;
}
