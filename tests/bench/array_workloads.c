/* The workloads that turn one large value into a new one. */
#include "examples/common/support.h"
#include "tests/bench/arithmetic.h"
#include "tests/bench/doubles.h"
#include "tests/bench/keys.h"
#include "tests/bench/workloads.h"

#include <phalanstery/parallel.h>

static phl_kernel kernel;
static phl_value input, output;

static void prepare_sort(const struct trial *trial)
{
    if (trial->grain > SORT_MAX_LEAF)
        die(EXIT_USAGE, "GRAIN must be at most %d for sort", SORT_MAX_LEAF);
    size_t count = sort_key_count(sort_whole(trial->n, trial->grain));
    phl_buffer buffer;
    trial_load(trial, "sort_kernels");
    kernel = trial_kernel(trial, "keys.sort");
    must(phl_value_from(trial->connection, NULL, count * sizeof(uint32_t), &input));
    keys_fill(borrow(input, PHL_WRITE, &buffer), count);
    must(phl_buffer_release(buffer));
}

static uint64_t run_sort(const struct trial *trial)
{
    const struct sort_range whole = sort_whole(trial->n, trial->grain);
    must(phl_value_new(trial->connection, &output));
    round_trip(trial->connection, PHL_JOB(kernel, PHL_ARGS(whole),
                                          PHL_ACCESS(phl_read(input), phl_overwrite(output))));
    phl_buffer buffer;
    uint64_t checksum = keys_checksum(borrow(output, PHL_READ, &buffer), sort_key_count(whole));
    must(phl_buffer_release(buffer));
    return checksum;
}

/* A kernel writes the input, so the only pages that are new to the map are those of its output. */
static void prepare_map(const struct trial *trial)
{
    trial_load(trial, "loop_kernels");
    kernel = trial_kernel(trial, "doubles.triple");
    must(phl_value_from(trial->connection, NULL, trial->n * sizeof(double), &input));
    must(phl_parallel_for(trial->connection, trial_kernel(trial, "doubles.seed"), NULL, 0, input,
                          NULL));
    finish(trial->connection);
}

static uint64_t run_map(const struct trial *trial)
{
    must(phl_value_new(trial->connection, &output));
    must(phl_map(trial->connection, kernel, NULL, 0, input, output, NULL));
    finish(trial->connection);
    return 0;
}

static uint64_t digest_map(const struct trial *trial)
{
    phl_buffer buffer;
    uint64_t digest = doubles_checksum(borrow(output, PHL_READ, &buffer), trial->n);
    must(phl_buffer_release(buffer));
    return digest;
}

const struct workload array_workloads[] = {
    {"sort", SORT_MAX_LEAVES, sort_jobs, prepare_sort, run_sort, NULL},
    {"first-map", SIZE_MAX / sizeof(double), one_job_in_all, prepare_map, run_map, digest_map},
    {0},
};
