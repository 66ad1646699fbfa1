/* Explicit transfers between two ranks. The daemon of rank 1 has a store of 16 MiB. */
#include "tests/mpi/ranks.h"

#include "tests/mpi/blend.h"

#include <string.h>

/* From rank 0 to rank 1. */
static phl_outcome pass(phl_value value)
{
    phl_outcome outcome;
    OK(rank == 0 ? phl_mpi_send(group, value, 1, &outcome)
                 : phl_mpi_receive(group, value, 0, &outcome));
    return outcome;
}

static void expect_size(phl_outcome outcome, uint64_t wanted)
{
    uint64_t size;
    EQUAL(phl_result(outcome, &size, sizeof size), sizeof size);
    EQUAL(size, wanted);
}

static void expect_next_to_match(void)
{
    phl_value value = value_of(rank == 0 ? "next" : NULL);
    expect_size(pass(value), 4);
    expect_text(value, "next");
    OK(phl_mpi_finish(group));
}

static void sizes(void)
{
    const char *texts[] = {"longer than before", "", "x"};
    phl_value target = value_of("before");
    for (size_t i = 0; i < 3; i++) {
        phl_value value = rank == 0 ? value_of(texts[i]) : target;
        expect_size(pass(value), strlen(texts[i]));
        expect_text(value, texts[i]);
    }
    phl_mpi_counters now = counters();
    EQUAL(rank == 0 ? now.values_sent : now.values_received, 3);
    EQUAL(rank == 0 ? now.bytes_sent : now.bytes_received, 19);
    EQUAL(rank == 0 ? now.bytes_received : now.bytes_sent, 0);
    EQUAL(now.messages_sent >= (rank == 0 ? 5 : 3), 1);
}

static void to_itself(void)
{
    phl_value copy = value_of(NULL);
    OK(phl_mpi_receive(group, copy, rank, NULL));
    OK(phl_mpi_send(group, value_of("mine"), rank, NULL));
    expect_text(copy, "mine");
}

/* The later transfer ends while the earlier one waits, first for one side and then the other. */
static void order(void)
{
    for (int slow = 0; slow < 2; slow++) {
        phl_value first = value_of(rank == 0 ? "first" : "");
        phl_value second = value_of(rank == 0 ? "second" : "");
        phl_buffer gate = rank == slow ? hold(first) : (phl_buffer){0};
        phl_outcome waiting = pass(first);
        expect_size(pass(second), 6);
        EQUAL(phl_poll(waiting), PHL_PENDING);
        meet();
        OK(phl_buffer_release(gate));
        expect_text(first, "first");
        expect_text(second, "second");
    }
}

static void later_writer_waits(void)
{
    phl_value value = value_of(rank == 0 ? "old" : NULL);
    OK(phl_outcome_free(pass(value)));
    if (rank == 0)
        OK(phl_value_set(value, "new", 3));
    expect_text(value, rank == 0 ? "new" : "old");
}

/* The data moves while every worker computes, and neither rank makes a call of MPI or the group. */
static void overlap(void)
{
    phl_kernel spin;
    phl_outcome jobs[3];
    uint32_t ms = UINT32_MAX;
    OK(phl_kernel_find(connection, "std.spin", &spin));
    for (int i = 0; i < 3; i++)
        OK(phl_submit(connection, PHL_JOB(spin, PHL_ARGS(ms)), &jobs[i]));
    phl_value value;
    OK(phl_value_from(connection, NULL, rank == 0 ? 4 << 20 : 0, &value));
    expect_size(pass(value), 4 << 20);
    meet();
    for (int i = 0; i < 3; i++)
        EQUAL(phl_cancel(jobs[i]) != PHL_AFTER_END, 1);
    OK(phl_mpi_finish(group));
}

static void tiles(void)
{
    phl_value whole = value_of(rank == 0 ? "abcdefghijklmnop" : "............");
    phl_value parts[4];
    if (rank == 0)
        OK(phl_value_tile(whole, 4, 4, 2, 2, parts, 4, NULL));
    else
        OK(phl_value_tile(whole, 4, 3, 4, 1, parts, 3, NULL));
    expect_size(pass(parts[1]), 4);
    expect_text(whole, rank == 0 ? "abcdefghijklmnop" : ".c..d..g..h.");

    expect_outcome(pass(rank == 0 ? whole : parts[0]), -ERANGE, "on rank 1: rank 0 sent 16 bytes");
    expect_next_to_match();
}

/* The right half of a matrix, or a plain value for one row. On rank 0 it has the bytes. */
static phl_value rows_of(const unsigned char *bytes, size_t size, size_t rows)
{
    phl_value value, halves[2];
    OK(phl_value_from(connection, NULL, rows > 1 ? 2 * size : size, &value));
    if (rows > 1) {
        OK(phl_value_tile(value, rows, 2 * size / rows, rows, size / rows, halves, 2, NULL));
        value = halves[1];
    }
    if (rank == 0)
        OK(phl_value_set(value, bytes, size));
    return value;
}

/* Transfers of several chunks at once, with rows that are shorter and longer than a chunk. */
static void chunks(void)
{
    static const struct {
        size_t size, rows[2];
    } cases[] = {{1500000, {1000, 3}}, {1 << 19, {1, 2}}, {5, {1, 1}}, {(1 << 18) + 1, {5, 1}}};
    static unsigned char bytes[1500004], found[1500000];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (unsigned char)(i % 251);
    phl_value values[4];
    for (int i = 0; i < 4; i++)
        values[i] = rows_of(bytes + i, cases[i].size, cases[i].rows[rank]);
    uint64_t before = bytes_given_to_mpi();
    for (int i = 0; i < 4; i++)
        OK(phl_outcome_free(pass(values[i])));
    OK(phl_mpi_finish(group));
    EQUAL(bytes_given_to_mpi() - before >= counters().bytes_sent + counters().bytes_received, 1);
    for (int i = 0; i < 4; i++) {
        OK(phl_value_get(values[i], found, cases[i].size));
        EQUAL(memcmp(found, bytes + i, cases[i].size), 0);
    }
}

static void unconstructed(void)
{
    phl_value value = value_of(rank == 0 ? NULL : "stale");
    expect_outcome(pass(value), -ENODATA, "on rank 0: ");
    if (rank == 1)
        expect_epoch(value, -ENODATA, "on rank 0: ");
    expect_next_to_match();
}

/* It goes there and back, and still names where it began. */
static void cross(int code, const char *message)
{
    phl_value value = value_of("");
    phl_value back = value_of(NULL);
    phl_outcome outcome;
    struct recipe args = {7, code, PHL_WRITE};
    if (rank == 0) {
        OK(phl_submit(connection, PHL_JOB(blend, PHL_ARGS(args), PHL_ACCESS(phl_write(value))),
                      &outcome));
        expect_outcome(outcome, code, "");
    }
    expect_outcome(pass(value), code, code == -ECANCELED ? "" : message);
    OK(rank == 0 ? phl_mpi_receive(group, back, 1, &outcome)
                 : phl_mpi_send(group, value, 0, &outcome));
    expect_outcome(outcome, code, "");
    expect_epoch(rank == 0 ? back : value, code, message);
    SAYS(phl_value_get(rank == 0 ? back : value, NULL, 0) == code ? phl_last_error() : "", message);
    EQUAL(strstr(phl_last_error(), "rank 1") == NULL, 1);
    expect_next_to_match();
}

static void bad_epochs(void)
{
    cross(-EDOM, "on rank 0: test.blend: seed 7");
    cross(-ECANCELED, "on rank 0: test.blend: ");
}

/* Each side cancels, while each side waits for its buffer. */
static void cancels(void)
{
    for (int i = 0; i < 4; i++) {
        int cancels = i % 2;
        phl_value value = value_of("kept");
        phl_buffer gate = rank == i / 2 ? hold(value) : (phl_buffer){0};
        phl_outcome outcome = pass(value);
        expect_size(pass(value_of("")), 0); /* what could be offered has been */
        if (rank == cancels)
            EQUAL(phl_cancel(outcome), PHL_BEFORE_START);
        if (rank == 0 && cancels == 0) /* the send lets go of the value without the receiver */
            OK(gate.bits ? 0 : phl_buffer_release(hold(value)));
        if (rank == 1 && cancels == 1 && !gate.bits)
            expect_epoch(value, -ECANCELED, "");
        if (rank == 0 && cancels == 1 && !gate.bits)
            expect_outcome(outcome, -ECANCELED, "");
        if (rank == 1 && cancels == 0 && !gate.bits)
            expect_epoch(value, -ECANCELED, "on rank 0: the send was canceled");
        meet();
        OK(phl_buffer_release(gate));
        expect_outcome(outcome, -ECANCELED, "");
        if (rank == 0)
            expect_text(value, "kept");
        else
            expect_epoch(value, -ECANCELED, cancels ? "receive was canceled" : "on rank 0: ");
        expect_next_to_match();
    }
}

/* The receiver asks for all the chunks of an offer that has been withdrawn. */
static void withdrawn_offer(void)
{
    phl_value value;
    OK(phl_value_from(connection, NULL, 1500000, &value));
    phl_buffer gate = rank == 1 ? hold(value) : (phl_buffer){0};
    phl_outcome outcome = pass(value);
    expect_size(pass(value_of("")), 0); /* the first has been offered */
    if (rank == 1)
        delay_notes();
    meet();
    if (rank == 0) {
        EQUAL(phl_cancel(outcome), PHL_BEFORE_START);
        OK(phl_buffer_release(hold(value)));
    }
    meet();
    OK(phl_buffer_release(gate));
    if (rank == 1)
        expect_epoch(value, -ECANCELED, "on rank 0: the send was canceled");
    expect_outcome(outcome, -ECANCELED, "");
    expect_next_to_match();
}

/* However a cancel races with the answer, the data is whole or the epoch is canceled. */
static void cancels_that_race(void)
{
    for (int i = 0; i < 100; i++) {
        phl_value value = value_of(rank == 0 ? "whole" : NULL);
        phl_outcome outcome = pass(value);
        if (rank == i % 2) {
            (void)phl_wait(outcome, i * INT64_C(4000));
            (void)phl_cancel(outcome);
        }
        char text[6] = "";
        int code = phl_value_get(value, text, 5);
        EQUAL(code == -ECANCELED ? rank : code == 0 && strcmp(text, "whole") == 0, 1);
    }
    expect_next_to_match();
}

/* However a break races with the answer, the data is whole or the epoch has the break's error. */
static void breaks_that_race(void)
{
    for (int i = 0; i < 20; i++) {
        phl_value value = value_of(rank == 0 ? "whole" : "");
        phl_buffer gate = rank == 1 ? hold(value) : (phl_buffer){0};
        phl_outcome outcome = pass(value);
        expect_size(pass(value_of("")), 0); /* the first has been offered */
        meet();
        OK(phl_buffer_release(gate));
        if (rank == 0) {
            (void)phl_wait(outcome, i * INT64_C(20000));
            EQUAL(phl_mpi_submit(group, PHL_JOB((phl_kernel){0}), NULL), -ESTALE);
        }
        char text[6] = "";
        int code = phl_value_get(value, text, 5);
        EQUAL(code, strcmp(text, "whole") == 0 ? 0 : -ESTALE);
        phl_mpi_group_free(group);
        OK(phl_mpi_group_new(connection, MPI_COMM_WORLD, NULL, &group));
    }
}

static void full_store(void)
{
    phl_value value = value_of(NULL);
    if (rank == 0)
        OK(phl_value_from(connection, NULL, 32 << 20, &value));
    expect_outcome(pass(value), -ENOSPC, "on rank 1: ");
    if (rank == 1)
        expect_epoch(value, -ENOSPC, "the store is full");
    expect_next_to_match();

    OK(rank == 0 ? phl_mpi_send(group, value, 1, NULL) : phl_mpi_receive(group, value, 0, NULL));
    EQUAL(phl_mpi_finish(group), -ENOSPC);
    expect_next_to_match();
}

/* A failure that nobody has looked at is reported, whoever has its outcome. */
static void unseen_failures(void)
{
    OK(phl_outcome_free(pass(value_of(NULL))));
    EQUAL(phl_mpi_finish(group), -ENODATA);

    phl_value value = value_of("");
    struct recipe args = {7, -EDOM, PHL_WRITE};
    if (rank == 0)
        OK(phl_submit(connection, PHL_JOB(blend, PHL_ARGS(args), PHL_ACCESS(phl_write(value))),
                      NULL));
    phl_outcome outcome = pass(value);
    if (rank == 1)
        expect_outcome(outcome, -EDOM, "");
    EQUAL(phl_mpi_finish(group), -EDOM);
    EQUAL(strcmp(phl_mpi_last_error(), "on rank 0: test.blend: seed 7"), 0);
    expect_next_to_match();
}

/* Freeing the group leaves its failures to the connection. */
static void unfinished_failures(void)
{
    phl_value value = value_of(NULL);
    struct recipe args = {7, -EDOM, 0};
    OK(rank == 0 ? phl_mpi_send(group, value, 1, NULL) : phl_mpi_receive(group, value, 0, NULL));
    phl_mpi_group_free(group);
    EQUAL(phl_finish(connection, PHL_FOREVER, NULL), PHL_ERROR);
    SAYS(phl_last_error(), "on rank 0: ");

    OK(phl_mpi_group_new(connection, MPI_COMM_WORLD, NULL, &group));
    OK(phl_mpi_submit(group, PHL_JOB(blend, PHL_ARGS(args)), NULL));
    phl_mpi_group_free(group);
    group = NULL;
    EQUAL(phl_finish(connection, PHL_FOREVER, NULL), rank == 0 ? PHL_ERROR : PHL_DONE);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): MPI fixes the signature */
static int refuse_to_copy(MPI_Comm old, int key, void *context, void *in, void *out, int *copied)
{
    (void)old, (void)key, (void)context, (void)in, (void)out, (void)copied;
    return MPI_ERR_OTHER;
}

static void refuse_a_communicator_without_a_duplicate(void)
{
    MPI_Comm unique;
    int key;
    phl_mpi_group *other;
    MPI_Comm_dup(MPI_COMM_WORLD, &unique);
    MPI_Comm_set_errhandler(unique, MPI_ERRORS_RETURN);
    MPI_Comm_create_keyval(refuse_to_copy, MPI_COMM_NULL_DELETE_FN, &key, NULL);
    MPI_Comm_set_attr(unique, key, NULL);
    EQUAL(phl_mpi_group_new(connection, unique, NULL, &other), -EIO);
    SAYS(phl_mpi_last_error(), "cannot duplicate the communicator");
    MPI_Comm_free(&unique);
    MPI_Comm_free_keyval(&key);
}

static void refusals(void)
{
    phl_value value = value_of("");
    EQUAL(phl_mpi_send(group, value, 2, NULL), -EINVAL);
    SAYS(phl_mpi_last_error(), "there is no rank 2");
    EQUAL(phl_mpi_receive(group, value, -1, NULL), -EINVAL);
    EQUAL(phl_mpi_send(NULL, value, 0, NULL), -EINVAL);
    phl_outcome outcome;
    EQUAL(phl_mpi_send(group, (phl_value){0}, 0, &outcome), -ESTALE);
    EQUAL(phl_mpi_counters_get(group, &(phl_mpi_counters){0}), -EINVAL);

    phl_mpi_group *other;
    phl_mpi_group_spec spec = {.size = sizeof spec, .flags = (uint64_t)rank};
    EQUAL(phl_mpi_group_new(connection, MPI_COMM_WORLD, &spec, &other), -EINVAL);
    SAYS(phl_mpi_last_error(), "on rank 1: the group has unknown flags");
    spec = (phl_mpi_group_spec){.size = sizeof spec, .copies = (size_t)rank};
    EQUAL(phl_mpi_group_new(connection, MPI_COMM_WORLD, &spec, &other), -EINVAL);
    SAYS(phl_mpi_last_error(), "the same limit of copies");
    refuse_a_communicator_without_a_duplicate();
    expect_next_to_match();
}

static void unmatched(void)
{
    phl_value value = value_of(NULL);
    if (rank == 1)
        expect_outcome(pass(value), -EPROTO, "on rank 0: it finishes without the send");
    EQUAL(phl_mpi_finish(group), -EPROTO);
    EQUAL(phl_mpi_send(group, value, 0, NULL), -EPROTO);
}

const struct scene transfer_scenes[] = {
    {.name = "sizes", .run = sizes},
    {.name = "to_itself", .run = to_itself},
    {.name = "order", .run = order},
    {.name = "later_writer_waits", .run = later_writer_waits},
    {.name = "overlap", .run = overlap},
    {.name = "tiles", .run = tiles},
    {.name = "chunks", .run = chunks},
    {.name = "unconstructed", .run = unconstructed},
    {.name = "bad_epochs", .run = bad_epochs},
    {.name = "cancels", .run = cancels},
    {.name = "withdrawn_offer", .run = withdrawn_offer},
    {.name = "cancels_that_race", .run = cancels_that_race},
    {.name = "breaks_that_race", .run = breaks_that_race},
    {.name = "full_store", .run = full_store},
    {.name = "unseen_failures", .run = unseen_failures},
    {.name = "unfinished_failures", .run = unfinished_failures},
    {.name = "refusals", .run = refusals},
    {.name = "unmatched", .run = unmatched},
    {0},
};

/* For daemons with room. Each edge of a block of 1 GiB has a mark. */
static void over_2_gib(void)
{
    const size_t gib = (size_t)1 << 30;
    const size_t marks[] = {0, gib - 1, gib, 2 * gib - 1, 2 * gib, 2 * gib + 4};
    phl_value value = value_of(NULL);
    phl_buffer buffer;
    void *data;
    if (rank == 0) {
        buffer = hold(value);
        OK(phl_buffer_resize(buffer, 2 * gib + 5, &data));
        for (int i = 0; i < 6; i++)
            ((char *)data)[marks[i]] = (char)(i + 1);
        OK(phl_buffer_release(buffer));
    }
    expect_size(pass(value), 2 * gib + 5);
    OK(phl_acquire(value, PHL_READ, &buffer, NULL));
    OK(phl_buffer_map(buffer, PHL_FOREVER, &data, NULL));
    for (int i = 0; i < 6; i++)
        EQUAL(((char *)data)[marks[i]], i + 1);
    OK(phl_buffer_release(buffer));
}

const struct scene large_scenes[] = {{.name = "over_2_gib", .run = over_2_gib}, {0}};
