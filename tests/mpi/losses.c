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

static void killed_daemon(void)
{
    phl_buffer buffer = await_rank_1();
    if (rank == 1) {
        puts("waiting");
        (void)fflush(stdout);
    }
    void *data;
    EQUAL(phl_buffer_map(buffer, PHL_FOREVER, &data, NULL), -ECONNRESET);
    SAYS(phl_last_error(), rank == 1 ? "daemon" : "on rank 1: ");
    OK(phl_buffer_release(buffer));
    EQUAL(phl_mpi_finish(group), -ECONNRESET);
    SAYS(phl_mpi_last_error(), "on rank 1: ");
    EQUAL(phl_mpi_submit(group, PHL_JOB(blend), NULL), -ECONNRESET);
}

const struct scene loss_scenes[] = {
    {.name = "killed_rank", .run = killed_rank},
    {.name = "killed_daemon", .run = killed_daemon},
    {0},
};
