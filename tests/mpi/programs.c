/* One program on two or more ranks. */
#include "tests/compat/later.h"
#include "tests/mpi/ranks.h"

#include "tests/mpi/blend.h"

#include <signal.h>
#include <string.h>
#include <sys/time.h>

static const struct recipe looks = {1, 0, 0};
static const struct recipe changes = {1, 0, PHL_WRITE};

#define SUBMIT(args, outcome, ...)                                                                 \
    phl_mpi_submit(group, PHL_JOB(blend, PHL_ARGS(args), PHL_ACCESS(__VA_ARGS__)), outcome)

static void expect_sent(uint64_t count)
{
    OK(phl_mpi_finish(group));
    EQUAL(sum_of(counters().values_sent), count);
    EQUAL(sum_of(counters().values_received), count);
}

static void placement(void)
{
    phl_value a = shared_on(0, ""), b = shared_on(1, ""), c = shared_on(1, "");
    phl_outcome outcome;
    EQUAL(SUBMIT(changes, &outcome, phl_read(a), phl_write(b)), 1);
    EQUAL(outcome.bits != 0, rank == 1);
    EQUAL(rank == 1 ? phl_wait(outcome, PHL_FOREVER) : PHL_DONE, PHL_DONE);
    EQUAL(SUBMIT(changes, NULL, phl_write(b), phl_read(a), phl_write(c)), 1);
    EQUAL(SUBMIT(looks, NULL, phl_read(b), phl_read(a)), 1);
    EQUAL(phl_mpi_submit(group, PHL_JOB(blend, PHL_ARGS(looks)), NULL), 0);
    EQUAL(SUBMIT(changes, NULL, phl_write(a), phl_overwrite(b)), -EXDEV);
    SAYS(phl_mpi_last_error(), "ranks 0 and 1");
    expect_sent(1);
}

/* The structs of a later version, with one more member. */
static void later_structs(void)
{
    LATER(phl_mpi_counters) counts = {{.size = sizeof counts}, 1};
    OK(phl_mpi_counters_get(group, &counts.known));
    EQUAL(counts.known.size, sizeof counts.known);
    EQUAL(counts.later, 0);
    counts.known.size = sizeof(size_t);
    EQUAL(phl_mpi_counters_get(group, &counts.known), -EINVAL);

    phl_value value = value_of(NULL);
    LATER(phl_mpi_share_spec) share = {{.size = sizeof share}, 1};
    EQUAL(phl_mpi_share(group, value, &share.known), -E2BIG);
    share.later = 0;
    OK(phl_mpi_share(group, value, &share.known));
    OK(phl_mpi_unshare(group, value));
}

static void mistakes(void)
{
    later_structs();
    phl_value value = shared_on(0, "");
    phl_mpi_share_spec spec = {.size = sizeof spec};
    EQUAL(phl_mpi_share(group, value, &spec), -EEXIST);
    EQUAL(phl_mpi_get(group, value, ranks, NULL, 0), -EINVAL);
    EQUAL(phl_mpi_submit(group, PHL_JOB(blend, PHL_FLAGS(PHL_DETACHED)), NULL), -EINVAL);
    OK(phl_mpi_unshare(group, value));
    EQUAL(SUBMIT(looks, NULL, phl_read(value)), -ENOENT);
    EQUAL(phl_mpi_drop_copies(group, value), -ENOENT);
    EQUAL(phl_mpi_share(group, (phl_value){0}, &spec), -ESTALE);
    spec.rows = 2;
    EQUAL(phl_mpi_share(group, value, &spec), -EINVAL);
    spec = (phl_mpi_share_spec){.size = sizeof spec, .owner = ranks};
    EQUAL(phl_mpi_share(group, value, &spec), -EINVAL);
    expect_sent(0);
}

static void each_epoch_once(void)
{
    phl_value a = shared_on(0, "12345678"), b = shared_on(1, "");
    for (uint64_t epoch = 1; epoch <= 3; epoch++) {
        for (int i = 0; i < 5; i++)
            EQUAL(SUBMIT(changes, NULL, phl_read(a), phl_read(a), phl_write(b)), 1);
        expect_sent(epoch);
        EQUAL(counters().copies, rank == 1);
        OK(epoch == 1 ? phl_mpi_drop_copies(group, a) : SUBMIT(changes, NULL, phl_write(a)));
        EQUAL(counters().copies, 0);
    }
}

static void fetching(void)
{
    phl_value value = shared_on(1, "text");
    char text[5] = "";
    EQUAL(phl_mpi_get(group, value, 0, text, 4), rank == 0);
    EQUAL(strcmp(text, rank == 0 ? "text" : ""), 0);
    expect_sent(1);

    phl_buffer buffer;
    void *data;
    size_t size;
    EQUAL(phl_mpi_acquire(group, value, PHL_MPI_ALL, &buffer, NULL), 1);
    OK(phl_mpi_unshare(group, value));
    OK(phl_buffer_map(buffer, PHL_FOREVER, &data, &size));
    EQUAL(size, 4);
    EQUAL(memcmp(data, "text", 4), 0);
    OK(phl_buffer_release(buffer));
    expect_sent((uint64_t)ranks - 1);
}

static phl_value shared_tile(const char *bytes, size_t rows)
{
    phl_value value, tiles[2];
    phl_value_spec typed = {sizeof typed, NULL, "matrix", bytes, 12, PHL_CONSTRUCTED, 0};
    EQUAL(phl_value_create(connection, &typed, &value), 1);
    OK(phl_value_tile(value, 3, 4, 3, 2, tiles, 2, NULL));
    phl_mpi_share_spec spec = {sizeof spec, 0, 0, "matrix", rows, 2};
    OK(phl_mpi_share(group, tiles[1], &spec));
    return tiles[1];
}

static void shapes(void)
{
    phl_kernel rows;
    OK(phl_kernel_find(connection, "test.rows", &rows));
    phl_value tile = shared_tile("..ab..cd..ef", 3), out = shared_on(1, "");
    phl_outcome outcome;
    EQUAL(
        phl_mpi_submit(group, PHL_JOB(rows, PHL_ACCESS(phl_read(tile), phl_write(out))), &outcome),
        1);
    uint64_t count = 3;
    EQUAL(rank == 1 ? phl_result(outcome, &count, sizeof count) : 8, 8);
    EQUAL(count, 3);
    char text[7] = "";
    EQUAL(phl_mpi_get(group, tile, PHL_MPI_ALL, text, 6), 1);
    SAYS(text, "abcdef");

    phl_value misdeclared = shared_tile("............", 2);
    EQUAL(phl_mpi_get(group, misdeclared, 1, text, 4), rank == 1 ? -ERANGE : 0);
    OK(phl_mpi_finish(group));
}

/* The verdict is the first failure in the program, whichever came first in time. */
static void verdict(void)
{
    phl_value a = shared_on(0, ""), b = shared_on(1, ""), c = shared_on(0, "");
    struct recipe first = {11, -EDOM, PHL_WRITE}, second = {12, -EIO, PHL_WRITE};
    phl_buffer gate = rank == 1 ? hold(b) : (phl_buffer){0};
    EQUAL(SUBMIT(first, NULL, phl_write(b)), 1);
    EQUAL(SUBMIT(second, NULL, phl_write(a)), 0);
    EQUAL(phl_mpi_get(group, a, PHL_MPI_ALL, NULL, 0), -EIO);
    OK(phl_buffer_release(gate));
    EQUAL(SUBMIT(changes, NULL, phl_read(b), phl_write(c)), 0);
    EQUAL(phl_mpi_get(group, c, 0, NULL, 0), rank == 0 ? -EDOM : 0);
    if (rank == 0)
        SAYS(phl_mpi_last_error(), "on rank 1: test.blend: seed 11");
    EQUAL(phl_mpi_finish(group), -EDOM);
    EQUAL(strcmp(phl_mpi_last_error(), "on rank 1: test.blend: seed 11"), 0);
    OK(phl_mpi_finish(group));

    if (rank == 1)
        OK(phl_submit(connection, PHL_JOB(blend, PHL_ARGS(second)), NULL));
    EQUAL(phl_mpi_finish(group), -EIO);
}

static void canceled_job(void)
{
    phl_value a = shared_on(0, ""), b = shared_on(1, "");
    phl_buffer gate = rank == 0 ? hold(a) : (phl_buffer){0};
    phl_outcome outcome;
    EQUAL(SUBMIT(changes, &outcome, phl_write(a)), 0);
    EQUAL(SUBMIT(changes, NULL, phl_read(a), phl_write(b)), 1);
    if (rank == 0)
        EQUAL(phl_cancel(outcome), PHL_BEFORE_START);
    OK(phl_buffer_release(gate));
    EQUAL(phl_mpi_get(group, b, PHL_MPI_ALL, NULL, 0), -ECANCELED);
    OK(phl_mpi_finish(group));
}

static void ignore_signal(int number)
{
    (void)number;
}

/* Submits a job that writes the value on rank 1, behind one that sleeps there. */
static void write_slowly(phl_value value, struct recipe recipe)
{
    phl_kernel sleep;
    phl_outcome pause = {0};
    uint32_t ms = 20;
    OK(phl_kernel_find(connection, "std.sleep", &sleep));
    if (rank == 1)
        OK(phl_submit(connection, PHL_JOB(sleep, PHL_ARGS(ms)), &pause));
    EQUAL(phl_mpi_submit(
              group,
              PHL_JOB(blend, PHL_ARGS(recipe), PHL_AFTER(pause), PHL_ACCESS(phl_write(value))),
              NULL),
          1);
}

/* With a window of 1, on a connection that a timer interrupts many times in each wait. */
static void signals(void)
{
    OK(sigaction(SIGALRM, &(struct sigaction){.sa_handler = ignore_signal, .sa_flags = SA_RESTART},
                 NULL));
    OK(setitimer(ITIMER_REAL, &(struct itimerval){{0, 2000}, {0, 2000}}, NULL));
    phl_value value = shared_on(1, "");
    write_slowly(value, changes);
    write_slowly(value, changes);
    OK(phl_mpi_finish(group));

    /* The size is wrong, which only a call that has had its turn finds. */
    write_slowly(value, changes);
    EQUAL(phl_mpi_get(group, value, 1, (char[1]){0}, 1), rank == 1 ? -EMSGSIZE : 0);
    write_slowly(value, (struct recipe){1, -EINTR, PHL_WRITE});
    EQUAL(phl_mpi_get(group, value, 1, (char[1]){0}, 1), rank == 1 ? -EINTR : 0);
    if (rank == 1)
        SAYS(phl_mpi_last_error(), "test.blend");
    OK(setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL));
}

/* With a window of 4 and 2 copies, though every job of rank 1 is slower than its transfer. */
static void bounds(void)
{
    phl_kernel sleep;
    OK(phl_kernel_find(connection, "std.sleep", &sleep));
    phl_value out = shared_on(1, ""), in[20];
    for (int i = 0; i < 20; i++)
        in[i] = shared_on(0, "12345678");
    phl_outcome pause = {0}, jobs[20];
    uint32_t ms = 30;
    if (rank == 1)
        OK(phl_submit(connection, PHL_JOB(sleep, PHL_ARGS(ms)), &pause));
    for (int i = 0; i < 20; i++) {
        const phl_job_spec *job = PHL_JOB(blend, PHL_ARGS(changes), PHL_AFTER(pause),
                                          PHL_ACCESS(phl_read(in[i]), phl_write(out)));
        EQUAL(phl_mpi_submit(group, job, &jobs[i]), 1);
        EQUAL(counters().copies <= 2, 1);
        if (rank == 1 && i >= 4)
            EQUAL(phl_poll(jobs[i - 4]), PHL_DONE);
    }
    EQUAL(SUBMIT(changes, NULL, phl_read(in[18]), phl_read(in[19]), phl_write(out)), 1);
    expect_sent(20);
    EQUAL(SUBMIT(changes, NULL, phl_read(in[0]), phl_write(out)), 1);
    expect_sent(21);
}

/* Once one rank breaks the group, a slower one may hear of it in any call, even an earlier one. */
static void await_the_slowest(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
}

static void expect_divergence(void)
{
    EQUAL(phl_mpi_finish(group), -EPROTO);
    SAYS(phl_mpi_last_error(), "its program is not the same");
    EQUAL(phl_mpi_submit(group, PHL_JOB(blend, PHL_ARGS(looks)), NULL), -EPROTO);
}

static void other_value(void)
{
    phl_value a = shared_on(0, "a"), b = shared_on(0, "b");
    char byte;
    await_the_slowest();
    EQUAL(phl_mpi_get(group, rank == 1 ? a : b, 1, &byte, 1) == -EPROTO || rank != 1, 1);
    expect_divergence();
}

/* Each waits for a value that the other never sends. */
static void crossed_waits(void)
{
    phl_value values[] = {shared_on(0, ""), shared_on(1, "")};
    await_the_slowest();
    if (rank < 2)
        EQUAL(phl_mpi_get(group, values[1 - rank], rank, NULL, 0), -EPROTO);
    expect_divergence();
}

static void extra_job(void)
{
    if (rank == 1)
        OK(phl_mpi_submit(group, PHL_JOB(blend, PHL_ARGS(looks)), NULL));
    expect_divergence();
}

static void failure_on_one_rank(void)
{
    phl_value value = shared_on(1, "");
    await_the_slowest();
    int result =
        phl_mpi_submit(group, PHL_JOB((phl_kernel){0}, PHL_ACCESS(phl_write(value))), NULL);
    EQUAL(result == -ESTALE || rank != 1, 1);
    EQUAL(phl_mpi_get(group, value, PHL_MPI_ALL, NULL, 0), -ESTALE);
    EQUAL(phl_mpi_finish(group), -ESTALE);
    SAYS(phl_mpi_last_error(), "on rank 1: ");
}

static void early_leaver(void)
{
    for (int i = 0; i < 2 && rank != 1; i++) {
        EQUAL(phl_mpi_finish(group), -EPROTO);
        SAYS(phl_mpi_last_error(), "on rank 1: it frees the group");
    }
}

const struct scene program_scenes[] = {
    {.name = "placement", .run = placement},
    {.name = "mistakes", .run = mistakes},
    {.name = "each_epoch_once", .run = each_epoch_once},
    {.name = "fetching", .run = fetching},
    {.name = "shapes", .run = shapes},
    {.name = "verdict", .run = verdict},
    {.name = "canceled_job", .run = canceled_job},
    {.name = "bounds", .run = bounds, .window = 4, .copies = 2},
    {.name = "signals", .run = signals, .window = 1, .connection_flags = PHL_INTERRUPTIBLE},
    {.name = "cxx", .run = cxx_scene},
    {.name = "other_value", .run = other_value},
    {.name = "crossed_waits", .run = crossed_waits},
    {.name = "extra_job", .run = extra_job},
    {.name = "failure_on_one_rank", .run = failure_on_one_rank},
    {.name = "early_leaver", .run = early_leaver},
    {0},
};
