/* A job ends in the same way on any rank, or says why not. Rank 1 has a store of 16 MiB. */
#include "tests/mpi/ranks.h"

#include "tests/mpi/blend.h"

static const uint32_t modifiers[] = {0, PHL_MAYBE, PHL_OR_CANCEL, PHL_RECOVER};

/* How a job has ended. */
struct ending {
    int64_t state, code;
    uint64_t result;
};

/* Reads the value on that rank, and tells every rank how it went. */
static struct ending read_on(int where, const char *name, phl_value value, uint32_t modifier)
{
    phl_kernel kernel;
    phl_outcome outcome;
    phl_value anchor = shared_on(where, "");
    OK(phl_kernel_find(connection, name, &kernel));
    const phl_job_spec *job =
        PHL_JOB(kernel, PHL_ACCESS(phl_use(value, PHL_READ | modifier), phl_write(anchor)));
    EQUAL(phl_mpi_submit(group, job, &outcome), where);
    struct ending ending = {0};
    if (rank == where) {
        ending.code = phl_result(outcome, &ending.result, sizeof ending.result);
        ending.state = phl_poll(outcome);
    }
    MPI_Bcast(&ending, sizeof ending, MPI_BYTE, where, MPI_COMM_WORLD);
    return ending;
}

/* Of a value of rank 0. `codes` are what the owner's readers get, in the order of `modifiers`. */
static void compare(phl_value value, size_t rows, const int codes[4])
{
    phl_mpi_share_spec spec = {.size = sizeof spec, .rows = rows, .row_size = rows ? 2 : 0};
    OK(phl_mpi_share(group, value, &spec));
    for (int i = 0; i < 8; i++) {
        const char *kernel = i < 4 ? "test.digest" : "test.lend";
        struct ending near = read_on(0, kernel, value, modifiers[i % 4]);
        struct ending far = read_on(1, kernel, value, modifiers[i % 4]);
        if (i < 4)
            EQUAL(near.code < 0 ? near.code : 0, codes[i]);
        EQUAL(far.state, near.state);
        EQUAL(far.code, near.code);
        EQUAL(far.result, near.result);
    }
}

/* On rank 0, a writer that ends with that code and leaves the bytes. */
static phl_value marked(phl_value value, int code)
{
    struct recipe args = {7, code, PHL_WRITE};
    if (rank == 0)
        OK(phl_submit(connection, PHL_JOB(blend, PHL_ARGS(args), PHL_ACCESS(phl_write(value))),
                      NULL));
    return value;
}

static phl_value right_half(void)
{
    phl_value halves[2];
    OK(phl_value_tile(value_of("..ab..cd..ef"), 3, 4, 3, 2, halves, 2, NULL));
    return halves[1];
}

static void marked_epochs(void)
{
    const int failed[] = {-EDOM, 0, -ECANCELED, 0}, canceled[] = {-ECANCELED, 0, -ECANCELED, 0};
    compare(value_of("good"), 0, (int[4]){0});
    compare(marked(value_of("kept"), -EDOM), 0, failed);
    compare(marked(value_of("kept"), -ECANCELED), 0, canceled);
    compare(marked(value_of(""), -EDOM), 0, failed);
    compare(marked(value_of(NULL), -EDOM), 0, failed);
    compare(marked(right_half(), -EDOM), 3, failed);
    compare(marked(right_half(), -ECANCELED), 3, canceled);

    phl_value value = value_of("an error, and no cancel");
    OK(phl_buffer_fail(hold(value), -ECANCELED, "on purpose"));
    compare(value, 0, canceled);
}

/* Its epoch is good, and the canary before it is not. */
static phl_value damaged(void)
{
    phl_value value = value_of("damaged");
    phl_buffer buffer = hold(value);
    void *data;
    OK(phl_buffer_map(buffer, 0, &data, NULL));
    OK(phl_buffer_release(buffer));
    OK(phl_flush(connection));
    for (int i = 1; i <= 64; i++)
        ((unsigned char *)data)[-i] = 0;
    return value;
}

static void missing_bytes(void)
{
    phl_value alias;
    compare(value_of(NULL), 0, (int[]){-ENODATA, 0, -ECANCELED, 0});
    OK(phl_value_alias(value_of("short"), 2, 9, PHL_READ, &alias));
    compare(alias, 0, (int[]){-ERANGE, 0, -ECANCELED, -ERANGE});
    compare(damaged(), 0, (int[]){-EIO, -EIO, -EIO, 0});
}

static phl_value too_large(void)
{
    phl_value value;
    OK(phl_value_from(connection, NULL, rank == 0 ? 17 << 20 : 0, &value));
    OK(phl_mpi_share(group, value, &(phl_mpi_share_spec){.size = sizeof(phl_mpi_share_spec)}));
    return value;
}

/* No modifier lets a reader run without bytes that the owner has. */
static void undelivered(void)
{
    phl_value value = too_large();
    for (int i = 0; i < 4; i++) {
        EQUAL(read_on(1, "test.digest", value, modifiers[i]).code, -ENOSPC);
        EQUAL(phl_mpi_finish(group), -ENOSPC);
    }
}

/* One that starts however its own dependencies end cannot be held back. */
static void undelivered_anyway(void)
{
    phl_kernel digest;
    phl_outcome none, outcome;
    OK(phl_kernel_find(connection, "test.digest", &digest));
    OK(phl_all(connection, NULL, 0, &none));
    for (size_t count = 0; count < 2; count++) {
        const phl_job_spec *job = PHL_JOB(
            digest, PHL_AFTER_AT(&none, count), PHL_FLAGS(PHL_RUN_ANYWAY),
            PHL_ACCESS(phl_use(too_large(), PHL_READ | PHL_MAYBE), phl_write(shared_on(1, ""))));
        EQUAL(phl_mpi_submit(group, job, &outcome), 1);
        if (rank == 1 && count == 0)
            expect_outcome(outcome, -ENOSPC, "the store is full");
        EQUAL(phl_mpi_finish(group), -ENOSPC);
    }
}

static void other_shape(void)
{
    phl_value tile = right_half();
    phl_mpi_share_spec spec = {.size = sizeof spec, .rows = 2, .row_size = 3};
    OK(phl_mpi_share(group, tile, &spec));
    EQUAL(read_on(1, "test.digest", tile, 0).code, -ERANGE);
    EQUAL(phl_mpi_finish(group), -ERANGE);
    SAYS(phl_mpi_last_error(), "rank 0 has a tile of 3 rows, which was shared with 2");
}

static void change(phl_value value, const char *text)
{
    if (rank == 0)
        OK(phl_value_set(value, text, 3));
}

/* The owner changes a value outside the program. That is a failure once an old copy is read. */
static void old_copies(void)
{
    phl_value value = shared_on(0, "one");
    uint64_t first = read_on(1, "test.digest", value, 0).result;
    EQUAL(read_on(1, "test.digest", value, 0).result, first);
    change(value, "two");
    OK(phl_mpi_finish(group));
    OK(phl_mpi_drop_copies(group, value));
    EQUAL(read_on(1, "test.digest", value, 0).result != first, 1);
    OK(phl_mpi_finish(group));

    for (int drops = 0; drops < 2; drops++) {
        change(value, "six");
        (void)read_on(1, "test.digest", value, 0);
        OK(drops ? phl_mpi_drop_copies(group, value) : 0);
        EQUAL(phl_mpi_finish(group), -ESTALE);
        SAYS(phl_mpi_last_error(), "on rank 0: rank 1 has read an old copy");
        OK(phl_mpi_finish(group));
    }
}

const struct scene placement_scenes[] = {
    {.name = "marked_epochs", .run = marked_epochs},
    {.name = "missing_bytes", .run = missing_bytes},
    {.name = "undelivered", .run = undelivered},
    {.name = "undelivered_anyway", .run = undelivered_anyway},
    {.name = "other_shape", .run = other_shape},
    {.name = "old_copies", .run = old_copies},
    {0},
};
