#include "tests/bench/workloads.h"

#include "examples/common/support.h"

#include <stdlib.h>
#include <string.h>

static uint64_t number_in(phl_value value)
{
    uint64_t number;
    must(phl_value_get(value, &number, sizeof number));
    return number;
}

static uint64_t run_independent(const struct trial *trial)
{
    for (uint64_t i = 0; i < trial->n; i++) {
        struct burn_args args = {.seed = i, .grain = trial->grain};
        must(phl_submit(trial->connection, PHL_JOB(trial->kernel, PHL_ARGS(args)), NULL));
    }
    finish(trial->connection);
    return 0;
}

static uint64_t run_chain(const struct trial *trial)
{
    phl_value sum = trial->rows[0][0];
    for (uint64_t i = 0; i < trial->n; i++)
        must(phl_submit(trial->connection,
                        PHL_JOB(trial->kernel, PHL_ARGS(i), PHL_ACCESS(phl_write(sum))), NULL));
    finish(trial->connection);
    return number_in(sum);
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
                        PHL_JOB(trial->kernel, PHL_ARGS(trial->grain), PHL_ACCESS_AT(accesses, 4)),
                        NULL));
    }
}

static uint64_t run_stencil(const struct trial *trial)
{
    for (uint64_t step = 0; step < trial->n; step++)
        submit_row(trial, trial->rows[step % 2], trial->rows[1 - step % 2]);
    finish(trial->connection);

    uint64_t checksum = 0;
    for (size_t i = 0; i < STENCIL_WIDTH; i++)
        checksum = fold(checksum, number_in(trial->rows[trial->n % 2][i]));
    return checksum;
}

static uint64_t run_fib(const struct trial *trial)
{
    phl_outcome root;
    uint64_t result;
    must(phl_submit(trial->connection, PHL_JOB(trial->kernel, PHL_ARGS(trial->n)), &root));
    must(phl_result(root, &result, sizeof result));
    must(phl_outcome_free(root));
    return result;
}

void round_trip(phl_connection *connection, const phl_job_spec *spec)
{
    phl_outcome outcome;
    must(phl_submit(connection, spec, &outcome));
    if (must(phl_wait(outcome, PHL_FOREVER)) != PHL_DONE)
        must(phl_result(outcome, NULL, 0)); /* fails, and says why */
    must(phl_outcome_free(outcome));
}

static uint64_t run_roundtrip(const struct trial *trial)
{
    for (uint64_t i = 0; i < trial->n; i++)
        round_trip(trial->connection, PHL_JOB(trial->kernel));
    return 0;
}

/* The same chain, with all its jobs pending at once. */
static uint64_t run_pending(const struct trial *trial)
{
    phl_outcome gate;
    phl_value sum = trial->rows[0][0];
    must(phl_external_new(trial->connection, &gate));
    for (uint64_t i = 0; i < trial->n; i++)
        must(phl_submit(trial->connection,
                        PHL_JOB(trial->kernel, PHL_ARGS(i), PHL_ACCESS(phl_write(sum)),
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
                        PHL_JOB(trial->kernel, PHL_ARGS(i), PHL_ACCESS(phl_write(values[i]))),
                        NULL));
    uint64_t checksum = 0;
    for (uint64_t i = 0; i < trial->n; i++) {
        checksum = fold(checksum, number_in(values[i]));
        must(phl_value_free(values[i]));
    }
    finish(trial->connection);
    free(values);
    return checksum;
}

static uint64_t *borrow(phl_value value, uint32_t mode, phl_buffer *buffer)
{
    void *data;
    must(phl_acquire(value, mode, buffer, NULL));
    must(phl_buffer_map(*buffer, PHL_FOREVER, &data, NULL));
    return data;
}

/* The client writes a word of the parcel in place, a job changes it and the client reads it. */
static uint64_t run_handoff(const struct trial *trial)
{
    uint64_t checksum = 0;
    for (uint64_t i = 0; i < trial->n; i++) {
        phl_buffer buffer;
        *borrow(trial->parcel, PHL_WRITE, &buffer) = i;
        must(phl_buffer_release(buffer));
        must(phl_submit(trial->connection,
                        PHL_JOB(trial->kernel, PHL_ARGS(i), PHL_ACCESS(phl_write(trial->parcel))),
                        NULL));
        checksum = fold(checksum, *borrow(trial->parcel, PHL_READ, &buffer));
        must(phl_buffer_release(buffer));
    }
    return checksum;
}

/* The limits on N keep the number of jobs within 64 bits. */
static const struct workload workloads[] = {
    {"independent", "bench.burn", UINT64_MAX, one_job_each, run_independent},
    {"chain", "bench.chain", UINT64_MAX, one_job_each, run_chain},
    {"stencil", "bench.stencil", UINT64_MAX / STENCIL_WIDTH, one_row_each, run_stencil},
    {"fib", "bench.fib", FIB_MAX_N, fib_calls, run_fib},
    {"roundtrip", "bench.empty", UINT64_MAX, one_job_each, run_roundtrip},
    {"pending", "bench.chain", UINT64_MAX, one_job_each, run_pending},
    {"values", "bench.chain", UINT64_MAX, one_job_each, run_values},
    {"handoff", "bench.chain", UINT64_MAX, one_job_each, run_handoff},
};

const struct workload *workload_find(const char *name)
{
    for (size_t i = 0; i < sizeof workloads / sizeof *workloads; i++)
        if (strcmp(workloads[i].name, name) == 0)
            return &workloads[i];
    return NULL;
}

void trial_prepare(struct trial *trial, const struct workload *workload)
{
    must(phl_kernel_find(trial->connection, workload->kernel, &trial->kernel));
    for (size_t row = 0; row < 2; row++)
        for (uint64_t i = 0; i < STENCIL_WIDTH; i++)
            must(phl_value_from(trial->connection, &i, sizeof i, &trial->rows[row][i]));
    must(phl_value_from(trial->connection, NULL, trial->parcel_size, &trial->parcel));
    must(phl_flush(trial->connection));
}
