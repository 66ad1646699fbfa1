/* Reads and writes. This is built twice, the second time with io_uring forbidden. */
#include "tests/io/files.h"

#include <fcntl.h>
#include <linux/io_uring.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#define IO_TEST(name, ...) TEST_WITH(name, "--workers=2", ##__VA_ARGS__)

enum {
    MIB = 1 << 20,
    MANY = 10000,
};

/* For a costly test, to which the transport and fencing make no difference. */
static bool is_first_round(void)
{
    return with_rings && trust;
}

static bool system_has_io_uring(void)
{
    int fd = (int)syscall(SYS_io_uring_setup, 1, &(struct io_uring_params){0});
    return fd >= 0 && close(fd) == 0;
}

static int unread_in(int pipe)
{
    int count;
    assert_ok(ioctl(pipe, FIONREAD, &count));
    return count;
}

static void await_parked_on_file(void)
{
    await_condition(count_outcomes(PHL_KIND_READINESS) > 0);
}

IO_TEST(threads_and_rings_last_only_while_there_are_transfers)
{
    struct pair regular = new_regular("text", 4);
    assert_int_equal(count_descriptors("io_uring") + count_threads("transfer"), 0);
    bool has_ring = system_has_io_uring();
    print_message("io_uring is %s.\n", has_ring ? "allowed" : "forbidden");
    do
        assert_int_equal(number_of(READ(regular.file, 0, 4, new_blank())), 4);
    while (count_threads("transfer") == 0 || count_descriptors("io_uring") != has_ring);
    assert_int_equal(count_threads("blocking"), 0);
    if (!is_first_round())
        return;
    /* These would wake an idle daemon. */
    await_condition(count_threads("transfer") + count_threads("iou-") == 0);
    assert_int_equal(count_descriptors("io_uring"), 0);
    assert_int_equal(number_of(READ(regular.file, 0, 4, new_blank())), 4);
}

IO_TEST(a_transfer_does_without_a_ring_in_a_shortage)
{
    struct pair inlet = new_inlet();
    phl_value value = new_blank();
    struct rlimit before;
    assert_ok(prlimit(server.pid, RLIMIT_NOFILE, NULL, &before));
    assert_ok(prlimit(server.pid, RLIMIT_NOFILE, &(struct rlimit){1, before.rlim_max}, NULL));
    READ(inlet.file, PHL_HERE, 2, value);
    feed(inlet, "a");
    await_condition(unread_in(inlet.fd) == 0);
    assert_ok(prlimit(server.pid, RLIMIT_NOFILE, &before, NULL));
    assert_int_equal(count_descriptors("io_uring"), 0);
    feed(inlet, "b");
    assert_text(value, "ab");
    if (!is_first_round() || !system_has_io_uring())
        return;
    await_condition(count_threads("transfer") == 0);
    do {
        feed(inlet, "c");
        assert_done(READ(inlet.file, PHL_HERE, 1, value));
    } while (count_descriptors("io_uring") == 0);
}

IO_TEST(a_read_gives_the_value_the_size_that_was_read)
{
    static const struct {
        int64_t offset;
        size_t size;
        const char *text;
    } cases[] = {
        {2, 3, "234"},
        {0, PHL_TO_END, "0123456789"},
        {7, PHL_TO_END, "789"},
        {8, 100, "89"},
        {10, 5, ""},
        {99, PHL_TO_END, ""},
        {3, 0, ""},
        {9, SIZE_MAX / 4, "9"},
        {PHL_HERE, 4, "0123"},
        {PHL_HERE, 2, "45"},
        {PHL_HERE, PHL_TO_END, "6789"},
        {PHL_HERE, 1, ""},
    };
    struct pair regular = new_regular("0123456789", 10);
    phl_value value = new_failed("old");
    for (size_t i = 0; i < LENGTH(cases); i++) {
        phl_outcome read = READ(regular.file, cases[i].offset, cases[i].size, value);
        assert_text(value, cases[i].text);
        assert_int_equal(number_of(read), strlen(cases[i].text));
    }
    assert_int_equal(lseek(regular.fd, 0, SEEK_CUR), 10);

    /* It claims to be empty. */
    READ(give(open("/proc/sys/kernel/ostype", O_RDONLY)), 0, PHL_TO_END, value);
    assert_text(value, "Linux\n");
    READ(give(open("/dev/zero", O_RDONLY)), PHL_HERE, 3, value);
    assert_bytes(value, "\0\0\0", 3);
}

IO_TEST(large_values_cross_files_and_streams_whole)
{
    size_t size = is_first_round() ? 9 * MIB + 5 : MIB + 5;
    const char *noise = new_noise(size);
    phl_value first = new_blank();
    phl_value second = new_blank();
    struct pair copy = new_regular("", 0);
    int ends[2];
    assert_ok(pipe2(ends, O_NONBLOCK));
    phl_file inlet = give(ends[0]);
    phl_file outlet = give(ends[1]);

    READ(new_regular(noise, size).file, 0, PHL_TO_END, first);
    WRITE(outlet, PHL_HERE, first);
    assert_ok(phl_file_free(outlet));
    READ(inlet, PHL_HERE, PHL_TO_END, second);
    assert_int_equal(number_of(WRITE(copy.file, 0, second)), size);
    assert_true(memcmp(contents_of(copy), noise, size) == 0);
    assert_code(phl_finish(conn, PHL_FOREVER, NULL), PHL_DONE);
}

IO_TEST(a_stream_is_read_as_its_bytes_come)
{
    struct pair streams[] = {new_inlet(), new_socket(), new_terminal()};
    for (size_t i = 0; i < LENGTH(streams); i++) {
        phl_value value = new_blank();
        phl_outcome some;
        assert_ok(phl_file_read_some(streams[i].file, 100, value, NULL, &some));
        feed(streams[i], "a");
        assert_text(value, "a");
        phl_outcome read = READ(streams[i].file, PHL_HERE, 4, value);
        feed(streams[i], "bc");
        await_parked_on_file();
        assert_pending(read);
        feed(streams[i], "def");
        assert_text(value, "bcde");
    }
    phl_value rest = new_blank();
    hang_up(streams[0]);
    READ(streams[0].file, PHL_HERE, 100, rest);
    assert_text(rest, "f");
}

IO_TEST(transfers_of_one_handle_act_in_the_order_of_submission)
{
    struct pair regular = new_regular("abcdef", 6);
    phl_outcome gate = new_gate();
    phl_value seen[] = {new_blank(), new_blank(), new_blank(), new_blank()};
    phl_outcome first =
        start_read(regular.file, 0, 6, seen[0], PHL_IO(PHL_AFTER(gate), PHL_LABEL("first")));
    assert_done(READ(regular.file, 0, 6, new_blank()));
    WRITE(regular.file, 1, new_text("XY"));
    READ(regular.file, PHL_HERE, 2, seen[1]);
    WRITE(regular.file, PHL_HERE, new_text("Z"));
    READ(regular.file, PHL_HERE, 2, seen[2]);
    phl_outcome last = READ(regular.file, 0, PHL_TO_END, seen[3]);
    assert_waiting(last);
    assert_string_equal(info_of(first)->label, "first");
    assert_string_equal(info_of(first)->kernel, "builtin.read");
    assert_code(phl_finish(conn, 0, NULL), PHL_PENDING);
    open_gate(gate);
    assert_text(seen[0], "abcdef");
    assert_text(seen[1], "aX");
    assert_text(seen[2], "de");
    assert_text(seen[3], "aXZdef");

    struct pair socket = new_socket();
    READ(socket.file, PHL_HERE, 4, seen[0]);
    WRITE(socket.file, PHL_HERE, new_text("ping"));
    assert_string_equal(drain(socket, 4), "ping");
    feed(socket, "pong");
    assert_text(seen[0], "pong");
}

IO_TEST(aliases_parts_and_tiles_keep_their_size)
{
    struct pair regular = new_regular("0123456789", 10);
    phl_value whole = new_text("........");
    READ(regular.file, 0, 3, new_alias(whole, 2, 3, PHL_WRITE));
    assert_text(whole, "..012...");
    assert_int_equal(number_of(READ(regular.file, 9, 2, new_alias(whole, 6, 2, PHL_WRITE))), 1);
    assert_bytes(whole, "..012.9\0", 8);
    assert_fails(READ(regular.file, 0, PHL_TO_END, new_alias(whole, 0, 2, PHL_WRITE)), -ERANGE);
    assert_fails(READ(regular.file, 0, 2, new_alias(whole, 0, 2, PHL_READ)), -EPERM);

    /* More rows than one system call takes. */
    enum {
        ROWS = 1500
    };
    const char *noise = new_noise((size_t)3 * ROWS);
    char *expected = scratch_memory((size_t)6 * ROWS);
    phl_value matrix = new_bytes(memset(expected, '.', (size_t)6 * ROWS), (size_t)6 * ROWS);
    phl_value tiles[2];
    assert_ok(phl_value_tile(matrix, ROWS, 6, ROWS, 3, tiles, 2, NULL));
    struct pair copy = new_regular("", 0);
    READ(new_regular(noise, (size_t)3 * ROWS).file, 0, (size_t)3 * ROWS, tiles[1]);
    READ(regular.file, 0, (size_t)3 * ROWS, tiles[0]);
    for (size_t i = 0; i < (size_t)3 * ROWS; i++) {
        expected[i / 3 * 6 + i % 3] = (char)(i < 10 ? '0' + i : 0);
        expected[i / 3 * 6 + i % 3 + 3] = noise[i];
    }
    assert_bytes(matrix, expected, (size_t)6 * ROWS);
    assert_int_equal(number_of(WRITE(copy.file, 0, tiles[1])), 3 * ROWS);
    assert_memory_equal(contents_of(copy), noise, (size_t)3 * ROWS);
}

/* A value that grew step by step would need room for two sizes at once. */
IO_TEST(a_read_finds_the_size_that_the_file_has_now, "--limit=store=8M")
{
    enum {
        LARGE = 6 * MIB
    };
    const char *noise = new_noise(LARGE);
    struct pair grown = new_regular("a", 1);
    struct pair shrunk = new_regular(noise, LARGE);
    assert_int_equal(pwrite(grown.fd, noise, LARGE, 0), LARGE);
    assert_ok(ftruncate(shrunk.fd, 3));
    phl_value value = new_blank();
    assert_int_equal(number_of(READ(grown.file, 0, PHL_TO_END, value)), LARGE);
    assert_bytes(value, noise, LARGE);
    assert_int_equal(number_of(READ(shrunk.file, 1, PHL_TO_END, value)), 2);
    assert_bytes(value, noise + 1, 2);
}

IO_TEST(errors_name_their_cause_and_mark_the_epoch, "--limit=store=8M")
{
    phl_value value = new_text("x");
    struct pair outlet = new_outlet();
    assert_fails(READ(outlet.file, PHL_HERE, 1, value), -EBADF);
    assert_text(value, "EBADF");
    assert_fails(READ(new_inlet().file, 0, 1, value), -ESPIPE);
    assert_fails(READ(give(open("/proc/self/mem", O_RDONLY)), 0, 1, value), -EIO);
    assert_text(value, "EIO");

    phl_outcome endless = READ(give(open("/dev/zero", O_RDONLY)), PHL_HERE, PHL_TO_END, value);
    assert_fails(endless, -ENOSPC);
    assert_contains(error_of(endless)->message, "the store is full");
    assert_ok(phl_value_set(value, "x", 1));

    hang_up(outlet);
    phl_outcome broken = WRITE(outlet.file, PHL_HERE, value);
    assert_fails(broken, -EPIPE);
    assert_string_equal(error_of(broken)->message, "cannot write to a pipe: Broken pipe");
    assert_fails(WRITE(give(open("/dev/full", O_WRONLY)), PHL_HERE, value), -ENOSPC);
    assert_text(value, "x");

    struct rlimit before;
    assert_ok(getrlimit(RLIMIT_FSIZE, &before));
    struct rlimit limit = {16 * (rlim_t)MIB, before.rlim_max};
    assert_ok(prlimit(server.pid, RLIMIT_FSIZE, &limit, NULL));
    phl_outcome partial = WRITE(new_regular("", 0).file, 16 * MIB - 2, new_text("abc"));
    assert_fails(partial, -EFBIG);
    assert_contains(error_of(partial)->message, "after 2 bytes");
    assert_ok(prlimit(server.pid, RLIMIT_FSIZE, &before, NULL));
}

IO_TEST(a_file_that_appends_takes_no_write_at_an_offset)
{
    struct pair regular = new_regular("old", 3);
    phl_outcome gate = new_gate();
    assert_done(WRITE(regular.file, 0, new_text("O")));
    phl_outcome earlier = start_write(regular.file, 1, new_text("L"), PHL_IO(PHL_AFTER(gate)));
    assert_waiting(earlier);
    assert_ok(fcntl(regular.fd, F_SETFL, O_APPEND));
    open_gate(gate);
    assert_fails(earlier, -EINVAL);
    assert_contains(error_of(earlier)->message, "O_APPEND");
    assert_fails(WRITE(give(dup(regular.fd)), 2, new_text("D")), -EINVAL);
    assert_done(WRITE(regular.file, PHL_HERE, new_text("!")));
    assert_int_equal(number_of(READ(regular.file, 1, 2, new_blank())), 2);
    assert_ok(fcntl(regular.fd, F_SETFL, 0));
    assert_done(WRITE(regular.file, 2, new_text("D")));
    assert_string_equal(contents_of(regular), "OlD!");
}

IO_TEST(a_failure_leaves_no_gap_in_a_stream)
{
    struct pair outlet = new_outlet();
    WRITE(outlet.file, PHL_HERE, new_text("a"));
    WRITE(outlet.file, PHL_HERE, new_failed("b"));
    assert_fails(WRITE(outlet.file, PHL_HERE, new_text("c")), -EDOM);
    assert_ok(phl_file_free(outlet.file));
    assert_string_equal(drain(outlet, 3), "a");

    struct pair inlet = new_inlet();
    phl_value value = new_blank();
    assert_fails(start_read(inlet.file, PHL_HERE, 1, value, PHL_IO(PHL_TIMEOUT(PHL_MS(1)))),
                 -ETIMEDOUT);
    assert_text(value, "ETIMEDOUT");
    feed(inlet, "de");
    READ(inlet.file, PHL_HERE, 1, value);
    assert_text(value, "d");

    phl_outcome hungry = READ(inlet.file, PHL_HERE, 5, value);
    await_condition(unread_in(inlet.fd) == 0);
    assert_code(phl_cancel(hungry), PHL_AFTER_START);
    feed(inlet, "f");
    phl_outcome next = READ(inlet.file, PHL_HERE, 1, value);
    assert_fails(next, -EIO);
    assert_contains(error_of(next)->message, "an earlier read took bytes");
}

IO_TEST(streams_that_stand_still_hold_no_thread_and_can_be_canceled)
{
    phl_value large = new_zeros((size_t)2 * MIB);
    struct pair inlets[] = {new_inlet(), new_socket(), new_terminal()};
    struct pair outlets[] = {new_outlet(), new_socket(), new_terminal(), new_fifo_outlet()};
    phl_outcome stuck[LENGTH(inlets) + LENGTH(outlets)];
    size_t count = 0;
    for (size_t i = 0; i < LENGTH(inlets); i++)
        stuck[count++] = READ(inlets[i].file, PHL_HERE, 1, new_blank());
    for (size_t i = 0; i < LENGTH(outlets); i++) {
        stuck[count++] = WRITE(outlets[i].file, PHL_HERE, large);
        await_condition(unread_in(outlets[i].fd) > 0);
    }
    assert_int_equal(number_of(READ(new_regular("abc", 3).file, 0, 3, new_blank())), 3);
    for (size_t i = 0; i < count; i++) {
        await_phase(stuck[i], PHL_WAITING);
        assert_code(phl_cancel(stuck[i]), PHL_AFTER_START);
        assert_done(stop_of(stuck[i]));
    }
    assert_ok(phl_value_set(large, "", 0));
    feed(inlets[0], "kept");
    assert_int_equal(unread_in(inlets[0].fd), 4);
}

/* All the readers see that the pipe is readable, and one gets the byte. */
IO_TEST(readers_that_lose_a_race_for_a_byte_can_be_canceled)
{
    int ends[2];
    phl_outcome reads[16];
    assert_ok(pipe2(ends, O_CLOEXEC));
    for (size_t i = 0; i < LENGTH(reads); i++)
        reads[i] = READ(give(dup(ends[0])), PHL_HERE, 1, new_blank());
    await_condition(count_outcomes(PHL_KIND_READINESS) == LENGTH(reads));
    assert_int_equal(write(ends[1], "x", 1), 1);
    assert_done(combine(phl_any, reads, LENGTH(reads)));
    size_t canceled = 0;
    for (size_t i = 0; i < LENGTH(reads); i++)
        canceled += phl_cancel(reads[i]) == PHL_AFTER_START;
    assert_int_equal(canceled, LENGTH(reads) - 1);
    assert_code(phl_finish(conn, PHL_FOREVER, NULL), PHL_DONE);
    assert_int_equal(fcntl(ends[0], F_GETFL) & O_NONBLOCK, 0);
    close(ends[0]);
    close(ends[1]);
}

IO_TEST(a_canceled_read_writes_nothing_into_the_next_epoch)
{
    enum {
        SIZE = 4 * MIB
    };
    phl_file random = give(open("/dev/urandom", O_RDONLY));
    phl_value value = new_zeros(SIZE);
    const char *zeros = scratch_memory(SIZE);
    for (int round = 0; round < (is_first_round() ? 4 : 1); round++) {
        phl_outcome read = READ(random, 0, SIZE, value);
        await_condition(info_of(read)->started);
        phl_cancel(read);
        void *data;
        phl_buffer buffer = hold(value, PHL_OVERWRITE, &data);
        assert_ok(phl_buffer_resize(buffer, SIZE, &data));
        memset(data, 0, SIZE);
        assert_ok(phl_buffer_release(buffer));
        await_condition(count_outcomes(PHL_KIND_IO) == 0);
        assert_bytes(value, zeros, SIZE);
    }
}

static int shared_pipe[2];

static void read_for_ever(void)
{
    READ(give(shared_pipe[0]), PHL_HERE, 1, new_blank());
    await_parked_on_file();
    freeze();
}

IO_TEST(a_silent_pipe_outlasts_neither_its_client_nor_the_daemon)
{
    size_t before = count_descriptors("pipe:");
    assert_ok(pipe2(shared_pipe, O_CLOEXEC));
    pid_t client = start_client(read_for_ever);
    await_frozen(client);
    assert_int_equal(count_descriptors("pipe:"), before + 1);
    kill_process(client);
    await_condition(count_descriptors("pipe:") == before);

    start_read(give(shared_pipe[0]), PHL_HERE, 1, new_blank(), PHL_IO(PHL_FLAGS(PHL_DETACHED)));
    struct pair outlet = new_fifo_outlet();
    WRITE(outlet.file, PHL_HERE, new_zeros(MIB));
    await_condition(unread_in(outlet.fd) > 0);
    stop_daemon(0);
    close(shared_pipe[1]);
}

/* Leaves transfers in every state: half done, in the kernel, in line, and behind a gate. */
static void transfer_and_freeze(void)
{
    phl_value named = value_named(NAME);
    struct pair inlet = {give(shared_pipe[0]), shared_pipe[1]};
    struct pair outlet = new_outlet();
    phl_file endless = give(open("/dev/zero", O_RDONLY));
    phl_file regular = new_regular("abc", 3).file;
    READ(inlet.file, PHL_HERE, 2, named);
    READ(inlet.file, PHL_HERE, 1, new_blank());
    feed(inlet, "x");
    WRITE(outlet.file, PHL_HERE, new_zeros(MIB));
    await_condition(unread_in(inlet.fd) == 0 && unread_in(outlet.fd) > 0);
    start_write(regular, 0, new_text("late"), PHL_IO(PHL_AFTER(new_gate())));
    phl_value sink = new_blank();
    for (int i = 0; i < 500; i++)
        READ(endless, 0, MIB, sink);
    freeze();
}

/* A ring's descriptors come and go meanwhile, and are none of these kinds. */
static size_t descriptors_but_the_rings(void)
{
    return count_descriptors("/") + count_descriptors("socket:") + count_descriptors("pipe:");
}

IO_TEST(a_client_that_dies_in_its_transfers_leaves_nothing_behind)
{
    phl_value named = new_tagged(NAME, NULL, "old");
    size_t before = descriptors_but_the_rings();
    assert_ok(pipe2(shared_pipe, O_CLOEXEC));
    pid_t client = start_client(transfer_and_freeze);
    await_frozen(client);
    assert_int_equal(limit_named("files").used, 4);
    kill_process(client);
    assert_text(named, "ECANCELED");
    await_condition(status()->jobs_unfinished == 0 && limit_named("files").used == 0);
    await_condition(descriptors_but_the_rings() <= before);
    assert_int_equal(count_outcomes(PHL_KIND_IO) + count_outcomes(PHL_KIND_READINESS), 0);

    assert_int_equal(write(shared_pipe[1], "y", 1), 1);
    READ(give(shared_pipe[0]), PHL_HERE, 1, named);
    assert_text(named, "y");
    close(shared_pipe[1]);
}

IO_TEST(every_kind_of_file_gives_its_descriptor_back)
{
    size_t before = descriptors_but_the_rings();
    phl_value value = new_text("x");
    struct pair pairs[] = {new_regular("", 0), new_outlet(), new_socket(), new_terminal()};
    assert_true(descriptors_but_the_rings() > before); /* which may count one that was closing */
    for (size_t i = 0; i < LENGTH(pairs); i++) {
        /* The handles of these outcomes stay, and so does the record of the second. */
        assert_done(WRITE(pairs[i].file, PHL_HERE, value));
        assert_done(start_write(pairs[i].file, PHL_HERE, value, PHL_IO(PHL_FLAGS(PHL_DETACHED))));
        phl_cancel(READ(pairs[i].file, PHL_HERE, 1, new_blank()));
        assert_fails(WRITE(pairs[i].file, PHL_HERE, new_blank()), -ENODATA);
        assert_ok(phl_file_free(pairs[i].file));
    }
    phl_file file = new_regular("abc", 3).file;
    assert_done(READ(file, PHL_HERE, 1, value));
    assert_ok(phl_file_free(file));
    await_condition(descriptors_but_the_rings() <= before);
}

IO_TEST(a_transfer_lets_its_executor_go)
{
    phl_executor_spec spec = {.size = sizeof spec, .name = "spare", .workers = 1};
    assert_ok(phl_executor_create(conn, &spec));
    struct pair inlet = new_inlet();
    phl_value value = new_blank();
    start_read(inlet.file, PHL_HERE, 2, value, PHL_IO(PHL_EXECUTOR("spare")));
    assert_ok(phl_executor_destroy(conn, "spare"));
    feed(inlet, "ab");
    assert_text(value, "ab");
    await_condition(phl_executor_create(conn, &spec) == 0);
}

static void take_sample(phl_value *values, phl_outcome *reads, size_t count, phl_file file,
                        phl_outcome gate)
{
    for (size_t i = 0; i < count; i++) {
        values[i] = new_blank();
        reads[i] = start_read(file, (int64_t)(i * 8), 8, values[i], PHL_IO(PHL_AFTER(gate)));
    }
}

TEST_WITH(more_reads_than_the_ring_holds_are_served_or_canceled, "--workers=1")
{
    size_t count = is_first_round() ? MANY : 600;
    const char *noise = new_noise(count * 8);
    phl_value *values = scratch_memory(count * sizeof *values);
    phl_outcome *reads = scratch_memory(count * sizeof *reads);
    phl_outcome gate = new_gate();
    take_sample(values, reads, count, new_regular(noise, count * 8).file, gate);
    open_gate(gate);
    for (size_t i = 0; i < 100; i++)
        phl_cancel(reads[count - 1 - 3 * i]);
    assert_code(phl_finish(conn, PHL_FOREVER, NULL), PHL_DONE);
    for (size_t i = 0; i < count; i++) {
        bool spared = i + 300 < count || (count - 1 - i) % 3 > 0;
        if (spared || phl_poll(reads[i]) == PHL_DONE)
            assert_int_equal(number_of(reads[i]), 8);
        if (spared && i % 16 == 0)
            assert_bytes(values[i], noise + i * 8, 8);
    }
}

TEST_WITH(ten_thousand_reading_jobs_hold_no_worker, "--workers=1")
{
    enum {
        PIPES = 100
    };
    size_t each = is_first_round() ? MANY / PIPES : 2;
    reconnect((size_t)2 * MANY);
    struct pair inlets[PIPES];
    phl_value values[PIPES];
    for (size_t i = 0; i < PIPES; i++) {
        inlets[i] = new_inlet();
        values[i] = new_blank();
        for (size_t j = 0; j < each; j++)
            assert_ok(phl_file_read(inlets[i].file, PHL_HERE, 1, values[i], NULL, NULL));
    }
    await_condition(count_outcomes(PHL_KIND_READINESS) == PIPES);
    assert_result(RUN(echo, TEXT("meanwhile")), "meanwhile");
    assert_int_equal(count_threads("transfer"), 0);
    assert_code(phl_finish(conn, 0, NULL), PHL_PENDING);

    const char *noise = new_noise(MANY);
    for (size_t i = 0; i < PIPES; i++)
        assert_int_equal(write(inlets[i].fd, noise + i * each, each), each);
    assert_code(phl_finish(conn, PHL_FOREVER, NULL), PHL_DONE);
    for (size_t i = 0; i < PIPES; i++)
        assert_bytes(values[i], noise + (i + 1) * each - 1, 1);
}

TEST_WITH(transfers_run_under_the_debug_scheduler, "--scheduler=debug:7")
{
    struct pair inlet = new_inlet();
    struct pair regular = new_regular("", 0);
    phl_value value = new_blank();
    READ(inlet.file, PHL_HERE, 2, value);
    RUN(append, TEXT("c"), WRITES(value));
    phl_outcome write = WRITE(regular.file, 0, value);
    assert_pending(write);
    feed(inlet, "ab");
    assert_done(write);
    assert_string_equal(contents_of(regular), "abc");
}
