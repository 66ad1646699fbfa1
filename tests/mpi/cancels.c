/* Another session cancels a part of the program, and the program never looks. */
#include "tests/mpi/ranks.h"

#include "tests/mpi/blend.h"

#include <phalanstery/inspect.h>

static const struct recipe changes = {1, 0, PHL_WRITE};

static int find_pending(const phl_job_info *info, void *context)
{
    phl_job_info *wanted = context;
    if (info->kind != wanted->kind || info->state != PHL_PENDING)
        return 0;
    wanted->id = info->id;
    return 1;
}

/* Cancels the only pending outcome of that kind on rank 0, and then lets the value go. */
static void expect_failure(uint32_t kind, phl_buffer gate)
{
    if (rank == 0) {
        phl_connection *other;
        phl_outcome outcome;
        phl_job_info wanted = {.kind = kind};
        OK(phl_flush(connection));
        OK(phl_connect(NULL, &other));
        EQUAL(phl_outcomes_list(other, find_pending, &wanted), 1);
        OK(phl_outcome_open(other, wanted.id, &outcome));
        EQUAL(phl_cancel(outcome), PHL_BEFORE_START);
        phl_disconnect(other);
    }
    OK(phl_buffer_release(gate));
    EQUAL(phl_mpi_finish(group), -ECANCELED);
    SAYS(phl_mpi_last_error(), "on rank 0: ");
    OK(phl_mpi_finish(group));
}

static phl_buffer hold_on_rank_0(phl_value value)
{
    return rank == 0 ? hold(value) : (phl_buffer){0};
}

static void submit(const phl_job_spec *job, int where)
{
    EQUAL(phl_mpi_submit(group, job, NULL), where);
}

static void job_from_outside(void)
{
    phl_value a = shared_on(0, ""), b = shared_on(1, "");
    phl_buffer gate = hold_on_rank_0(a);
    submit(PHL_JOB(blend, PHL_ARGS(changes), PHL_ACCESS(phl_write(a))), 0);
    submit(PHL_JOB(blend, PHL_ARGS(changes), PHL_ACCESS(phl_read(a), phl_write(b))), 1);
    expect_failure(PHL_KIND_JOB, gate);
}

/* No job of rank 0 is canceled, and rank 1 cannot tell who asked. */
static void buffer_from_outside(void)
{
    phl_value a = shared_on(0, ""), b = shared_on(1, "");
    phl_buffer gate = hold_on_rank_0(a);
    submit(PHL_JOB(blend, PHL_ARGS(changes), PHL_ACCESS(phl_read(a), phl_write(b))), 1);
    expect_failure(PHL_KIND_BUFFER, gate);
}

static void send_from_outside(void)
{
    phl_value value = value_of("");
    phl_buffer gate = hold_on_rank_0(value);
    phl_outcome outcome;
    OK(rank == 0 ? phl_mpi_send(group, value, 1, &outcome)
                 : phl_mpi_receive(group, value, 0, NULL));
    expect_failure(PHL_KIND_EXTERNAL, gate);
}

/* The program's own cancel is no failure, on its rank or on the next, though it never looks. */
static void own_cancel(void)
{
    phl_value a = shared_on(0, ""), b = shared_on(1, "");
    phl_buffer gate = hold_on_rank_0(a);
    phl_outcome outcome;
    OK(phl_mpi_submit(group, PHL_JOB(blend, PHL_ARGS(changes), PHL_ACCESS(phl_write(a))),
                      &outcome));
    submit(PHL_JOB(blend, PHL_ARGS(changes), PHL_ACCESS(phl_read(a), phl_write(b))), 1);
    submit(PHL_JOB(blend, PHL_ARGS(changes), PHL_ACCESS(phl_read(b), phl_write(a))), 0);
    if (rank == 0)
        EQUAL(phl_cancel(outcome), PHL_BEFORE_START);
    OK(phl_buffer_release(gate));
    OK(phl_mpi_finish(group));
}

const struct scene cancel_scenes[] = {
    {.name = "job_from_outside", .run = job_from_outside},
    {.name = "buffer_from_outside", .run = buffer_from_outside},
    {.name = "send_from_outside", .run = send_from_outside},
    {.name = "own_cancel", .run = own_cancel},
    {0},
};
