/* A rank or its daemon is killed while every rank waits for a value of rank 1. */
#include "tests/mpi/ranks.h"

#include "tests/mpi/blend.h"

#include <signal.h>
#include <stdio.h>

/* The job that makes it waits for ever. */
static phl_buffer await_rank_1(void)
{
    phl_value in = shared_on(0, "12345678"), out = shared_on(1, "");
    phl_outcome never;
    struct recipe args = {1, 0, PHL_WRITE};
    OK(phl_external_new(connection, &never));
    const phl_job_spec *job =
        PHL_JOB(blend, PHL_ARGS(args), PHL_AFTER(never), PHL_ACCESS(phl_read(in), phl_write(out)));
    EQUAL(phl_mpi_submit(group, job, NULL), 1);
    phl_buffer buffer;
    EQUAL(phl_mpi_acquire(group, out, PHL_MPI_ALL, &buffer, NULL), 1);
    OK(phl_flush(connection));
    meet();
    return buffer;
}

static void killed_rank(void)
{
    phl_buffer buffer = await_rank_1();
    if (rank == 1)
        (void)raise(SIGKILL);
    void *data;
    OK(phl_buffer_map(buffer, PHL_FOREVER, &data, NULL));
}

/* Rank 1 has offered the value, and rank 0 asks for its data once the buffer is released. */
static phl_buffer offer_to_rank_0(phl_value value)
{
    phl_buffer gate = rank == 0 ? hold(value) : (phl_buffer){0};
    phl_value values[] = {value, value_of(rank == 1 ? "behind" : NULL)};
    for (int i = 0; i < 2 && rank < 2; i++)
        OK(rank == 1 ? phl_mpi_send(group, values[i], 0, NULL)
                     : phl_mpi_receive(group, values[i], 1, NULL));
    if (rank == 0)
        expect_text(values[1], "behind");
    return gate;
}

static void killed_daemon(void)
{
    phl_value offered = value_of(rank == 1 ? "offered" : "");
    phl_buffer gate = offer_to_rank_0(offered);
    phl_buffer buffer = await_rank_1();
    if (rank == 1) {
        puts("waiting");
        (void)fflush(stdout);
    }
    void *data;
    EQUAL(phl_buffer_map(buffer, PHL_FOREVER, &data, NULL), -ECONNRESET);
    SAYS(phl_last_error(), rank == 1 ? "daemon" : "on rank 1: ");
    OK(phl_buffer_release(buffer));
    OK(phl_buffer_release(gate));
    if (rank == 0) /* its buffer outlasts the daemon */
        expect_text(offered, "offered");
    meet();
    EQUAL(phl_mpi_finish(group), -ECONNRESET);
    SAYS(phl_mpi_last_error(), "on rank 1: ");
    EQUAL(phl_mpi_submit(group, PHL_JOB(blend), NULL), -ECONNRESET);
}

const struct scene loss_scenes[] = {
    {.name = "killed_rank", .run = killed_rank},
    {.name = "killed_daemon", .run = killed_daemon},
    {0},
};
