/* The workloads in which the client submits each job, with few accesses or none. */
#include "examples/common/support.h"
#include "tests/bench/arithmetic.h"
#include "tests/bench/workloads.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

static bool two_plugins;
static phl_kernel kernels[2]; /* for even and odd jobs; they differ only if there are two plugins */
static phl_value rows[2][STENCIL_WIDTH]; /* each value starts as the number of its column */
static phl_value parcel;                 /* what `handoff` hands over */

static phl_kernel kernel_of(const struct trial *trial, const char *plugin, const char *kernel)
{
    char name[PHL_NAME_MAX];
    snprintf(name, sizeof name, "%s.%s", plugin, kernel);
    return trial_kernel(trial, name);
}

static void prepare(const struct trial *trial, const char *kernel, unsigned plugins)
{
    two_plugins = plugins == 2;
    trial_load(trial, "kernels");
    if (two_plugins)
        trial_load(trial, "second_kernels");
    kernels[0] = kernel_of(trial, "bench", kernel);
    kernels[1] = two_plugins ? kernel_of(trial, "second", kernel) : kernels[0];
    for (size_t row = 0; row < 2; row++)
        for (uint64_t i = 0; i < STENCIL_WIDTH; i++)
            must(phl_value_from(trial->connection, &i, sizeof i, &rows[row][i]));
    must(phl_value_from(trial->connection, NULL, trial->parcel_size, &parcel));
}

static void prepare_burn(const struct trial *trial)
{
    prepare(trial, "burn", 1);
}

static void prepare_two_burns(const struct trial *trial)
{
    prepare(trial, "burn", 2);
}

static void prepare_chain(const struct trial *trial)
{
    prepare(trial, "chain", 1);
}

static void prepare_two_chains(const struct trial *trial)
{
    prepare(trial, "chain", 2);
}

static void prepare_follow(const struct trial *trial)
{
    prepare(trial, "follow", 1);
}

static void prepare_stencil(const struct trial *trial)
{
    prepare(trial, "stencil", 1);
}

static void prepare_consume(const struct trial *trial)
{
    prepare(trial, "consume", 1);
}

static uint64_t read_tally(const struct trial *trial)
{
    uint64_t total = trial_call(trial, PHL_JOB(trial_kernel(trial, "bench.total")));
    if (two_plugins)
        total += trial_call(trial, PHL_JOB(trial_kernel(trial, "second.total")));
    return total;
}

static uint64_t run_independent(const struct trial *trial)
{
    for (uint64_t i = 0; i < trial->n; i++) {
        struct burn_args args = {.seed = i, .grain = trial->grain};
        must(phl_submit(trial->connection, PHL_JOB(kernels[i % 2], PHL_ARGS(args)), NULL));
    }
    finish(trial->connection);
    return 0;
}

static uint64_t run_chain(const struct trial *trial)
{
    phl_value sum = rows[0][0];
    for (uint64_t i = 0; i < trial->n; i++)
        must(phl_submit(trial->connection,
                        PHL_JOB(kernels[i % 2], PHL_ARGS(i), PHL_ACCESS(phl_write(sum))), NULL));
    finish(trial->connection);
    return number_in(sum);
}

/* Each job starts after the outcome of the one before, and has no access. */
static uint64_t run_after(const struct trial *trial)
{
    phl_outcome last = {0};
    for (uint64_t i = 0; i < trial->n; i++) {
        phl_outcome previous = last;
        must(phl_submit(trial->connection,
                        PHL_JOB(kernels[0], PHL_ARGS(i), PHL_AFTER_AT(&previous, i > 0)), &last));
        must(phl_outcome_free(previous));
    }
    uint64_t sum;
    must(phl_result(last, &sum, sizeof sum));
    must(phl_outcome_free(last));
    return sum;
}

static void submit_row(const struct trial *trial, const phl_value *from, const phl_value *to)
{
    for (unsigned i = 0; i < STENCIL_WIDTH; i++) {
        phl_access accesses[] = {
            phl_read(from[left_of(i)]),
            phl_read(from[i]),
            phl_read(from[right_of(i)]),
            phl_overwrite(to[i]),
        };
        must(phl_submit(trial->connection,
                        PHL_JOB(kernels[0], PHL_ARGS(trial->grain), PHL_ACCESS_AT(accesses, 4)),
                        NULL));
    }
}

static uint64_t run_stencil(const struct trial *trial)
{
    for (uint64_t step = 0; step < trial->n; step++)
        submit_row(trial, rows[step % 2], rows[1 - step % 2]);
    finish(trial->connection);

    uint64_t checksum = 0;
    for (size_t i = 0; i < STENCIL_WIDTH; i++)
        checksum = fold(checksum, number_in(rows[trial->n % 2][i]));
    return checksum;
}

static uint64_t run_roundtrip(const struct trial *trial)
{
    for (uint64_t i = 0; i < trial->n; i++) {
        struct burn_args args = {.seed = i};
        round_trip(trial->connection, PHL_JOB(kernels[0], PHL_ARGS(args)));
    }
    return 0;
}

/* The same chain, with all its jobs pending at once. */
static uint64_t run_pending(const struct trial *trial)
{
    phl_outcome gate;
    phl_value sum = rows[0][0];
    must(phl_external_new(trial->connection, &gate));
    for (uint64_t i = 0; i < trial->n; i++)
        must(phl_submit(trial->connection,
                        PHL_JOB(kernels[0], PHL_ARGS(i), PHL_ACCESS(phl_write(sum)),
                                PHL_AFTER_AT(&gate, i == 0)),
                        NULL));
    must(phl_external_done(gate, NULL, 0));
    finish(trial->connection);
    return number_in(sum);
}

/* All the values exist at once. Each is made, changed by a job, read and freed. */
static uint64_t run_values(const struct trial *trial)
{
    phl_value *values = calloc(trial->n, sizeof *values);
    if (!values)
        die(EXIT_FAILURE, "there is no memory for the handles");
    for (uint64_t i = 0; i < trial->n; i++)
        must(phl_value_from(trial->connection, &i, sizeof i, &values[i]));
    for (uint64_t i = 0; i < trial->n; i++)
        must(phl_submit(trial->connection,
                        PHL_JOB(kernels[0], PHL_ARGS(i), PHL_ACCESS(phl_write(values[i]))), NULL));
    uint64_t checksum = 0;
    for (uint64_t i = 0; i < trial->n; i++) {
        checksum = fold(checksum, number_in(values[i]));
        must(phl_value_free(values[i]));
    }
    finish(trial->connection);
    free(values);
    return checksum;
}

/* Each value is made, given to a job and freed, with no wait for that job. */
static uint64_t run_temporaries(const struct trial *trial)
{
    for (uint64_t i = 0; i < trial->n; i++) {
        phl_value value;
        must(phl_value_from(trial->connection, &i, sizeof i, &value));
        must(
            phl_submit(trial->connection, PHL_JOB(kernels[0], PHL_ACCESS(phl_write(value))), NULL));
        must(phl_value_free(value));
    }
    finish(trial->connection);
    return 0;
}

/* The client writes a word of the parcel in place, a job changes it and the client reads it. */
static uint64_t run_handoff(const struct trial *trial)
{
    uint64_t checksum = 0;
    for (uint64_t i = 0; i < trial->n; i++) {
        phl_buffer buffer;
        *(uint64_t *)borrow(parcel, PHL_WRITE, &buffer) = i;
        must(phl_buffer_release(buffer));
        must(phl_submit(trial->connection,
                        PHL_JOB(kernels[0], PHL_ARGS(i), PHL_ACCESS(phl_write(parcel))), NULL));
        checksum = fold(checksum, *(uint64_t *)borrow(parcel, PHL_READ, &buffer));
        must(phl_buffer_release(buffer));
    }
    return checksum;
}

const struct workload basic_workloads[] = {
    {"independent", UINT64_MAX, one_job_each, prepare_burn, run_independent, read_tally},
    {"alternate-independent", UINT64_MAX, one_job_each, prepare_two_burns, run_independent,
     read_tally},
    {"chain", UINT64_MAX, one_job_each, prepare_chain, run_chain, NULL},
    {"alternate-chain", UINT64_MAX, one_job_each, prepare_two_chains, run_chain, NULL},
    {"after", UINT64_MAX, one_job_each, prepare_follow, run_after, NULL},
    {"stencil", UINT64_MAX / STENCIL_WIDTH, one_row_each, prepare_stencil, run_stencil, NULL},
    {"roundtrip", UINT64_MAX, one_job_each, prepare_burn, run_roundtrip, read_tally},
    {"pending", UINT64_MAX, one_job_each, prepare_chain, run_pending, NULL},
    {"values", UINT64_MAX, one_job_each, prepare_chain, run_values, NULL},
    {"temporaries", UINT64_MAX, one_job_each, prepare_consume, run_temporaries, read_tally},
    {"handoff", UINT64_MAX, one_job_each, prepare_chain, run_handoff, NULL},
    {0},
};
