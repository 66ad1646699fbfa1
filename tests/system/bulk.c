/* The daemon's own kernels on large values. They hold a worker only for short steps. */
#include "tests/system/remote.h"

#include <phalanstery/io.h>

#include <sys/mman.h>
#include <unistd.h>

#define STD(name, ...) submit(PHL_JOB(kernel_named("std." name), __VA_ARGS__))
#define COPIES(from, to) PHL_ACCESS(phl_read(from), phl_overwrite(to))

enum {
    MIB = 1 << 20,
    LARGE = 8 * MIB, /* one byte more takes a new block */
};

/* No two pages are alike, and no byte is zero. */
static char *pattern(size_t size)
{
    char *bytes = scratch_memory(size + 1);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (char)(1 + (i + i / 4093) % 251);
    return bytes;
}

/*
 * Holds the value until `gate` is completed. The only worker then readies all that is behind it at
 * once. The event loop, releasing a buffer, could lose its core after the first of them.
 */
static void block_until(phl_outcome gate, phl_value source)
{
    STD("noop", WRITES(source), PHL_AFTER(gate));
}

/* A job of one step, which gets its turn at the value right behind `large`, ends before that. */
static void assert_overtaken(phl_outcome large, phl_value source, phl_outcome gate)
{
    phl_outcome first = ANY(large, STD("noop", READS(source)));
    assert_pending(first);
    open_gate(gate);
    assert_int_equal(number_of(first), 1);
    assert_done(large);
}

TEST_WITH(a_small_job_overtakes_a_large_copy, "--workers=1")
{
    const char *bytes = pattern(LARGE + 3);
    phl_value source = new_bytes(bytes, LARGE + 3);
    phl_outcome gate = new_gate();
    block_until(gate, source);
    phl_value copy;
    phl_outcome copied;
    assert_ok(phl_value_copy(source, &copy, &copied));
    assert_overtaken(copied, source, gate);
    assert_bytes(copy, bytes, LARGE + 3);
}

TEST_WITH(a_small_job_overtakes_an_assignment_that_allocates_nothing, "--workers=1")
{
    const char *bytes = pattern(LARGE);
    phl_value source = new_bytes(bytes, LARGE);
    phl_value target = new_zeros(LARGE);
    phl_outcome gate = new_gate();
    block_until(gate, source);
    phl_outcome assigned;
    assert_ok(phl_value_assign(new_alias(target, 0, LARGE, PHL_WRITE), source, &assigned));
    assert_overtaken(assigned, source, gate);
    assert_bytes(target, bytes, LARGE);
}

TEST(a_copy_of_many_short_rows_takes_many_steps)
{
    enum {
        ROWS = 10000
    };
    const char *bytes = pattern(5 * ROWS);
    phl_value tall[2];
    phl_value target = new_blank();
    assert_ok(phl_value_tile(new_bytes(bytes, 5 * ROWS), ROWS, 5, ROWS, 3, tall, 2, NULL));
    phl_outcome copy = STD("copy", COPIES(tall[0], target), PHL_FLAGS(PHL_TIMED));
    assert_done(stop_of(copy));
    assert_in_range(info_of(copy)->steps, 5, 100);
    char *expected = scratch_memory(3 * ROWS);
    for (size_t row = 0; row < ROWS; row++)
        memcpy(expected + 3 * row, bytes + 5 * row, 3);
    assert_bytes(target, expected, 3 * ROWS);
}

static uint64_t steps_to_append(phl_value value)
{
    phl_outcome job =
        STD("append", PHL_ARGS_AT((char[2048]){"x"}, 2048), WRITES(value), PHL_FLAGS(PHL_TIMED));
    assert_done(stop_of(job));
    assert_done(job);
    return info_of(job)->steps;
}

TEST(an_append_waits_for_another_thread_only_if_a_large_value_moves)
{
    char *bytes = scratch_memory(LARGE + 2);
    phl_value value = new_bytes(memcpy(bytes, pattern(LARGE), LARGE), LARGE);
    assert_int_equal(steps_to_append(value), 2);
    assert_int_equal(steps_to_append(value), 1);
    memset(bytes + LARGE, 'x', 2);
    assert_bytes(value, bytes, LARGE + 2);
}

TEST_WITH(the_debug_scheduler_waits_for_no_other_thread, "--scheduler=debug")
{
    assert_int_equal(steps_to_append(new_zeros(LARGE)), 1);
}

static uint64_t steps_to_read(phl_file file, size_t size, phl_value value)
{
    phl_outcome job;
    assert_ok(
        phl_file_read(file, 0, size, value, PHL_JOB((phl_kernel){0}, PHL_FLAGS(PHL_TIMED)), &job));
    assert_done(stop_of(job));
    assert_int_equal(number_of(job), 1);
    return info_of(job)->steps;
}

TEST(a_short_read_waits_for_another_thread_to_zero_a_large_rest)
{
    phl_file file;
    int fd = memfd_create("one byte", MFD_CLOEXEC);
    assert_int_equal(write(fd, "x", 1), 1);
    assert_ok(phl_file_from(conn, fd, &file));
    close(fd);
    phl_value value = new_bytes(pattern(LARGE), LARGE);
    uint64_t few = steps_to_read(file, 2, new_alias(value, 0, 2, PHL_WRITE));
    assert_int_equal(steps_to_read(file, LARGE, new_alias(value, 0, LARGE, PHL_WRITE)), few + 1);
    assert_bytes(value, memset(scratch_memory(LARGE), 'x', 1), LARGE);
}

TEST_WITH(a_large_copy_without_room_fails_and_leaves_its_target, "--limit=store=12M")
{
    phl_value source = new_zeros(LARGE);
    phl_value target = new_text("precious");
    assert_fails(STD("copy", COPIES(source, target)), -ENOSPC);
    assert_remains(target, "precious");
    assert_code(assign(target, source), -ENOSPC);
}

/* The copy has begun by then, and is mostly allocating or between two steps. */
static void cancel_under_way(phl_value source, phl_value target)
{
    phl_outcome gate = new_gate();
    block_until(gate, source);
    phl_outcome copy = STD("copy", COPIES(source, target));
    phl_outcome overtaker = STD("noop", READS(source));
    open_gate(gate);
    assert_done(overtaker);
    int when = phl_cancel(copy);
    assert_done(stop_of(copy));
    assert_code(code_of(STD("noop", READS(target))), when == PHL_AFTER_END ? 0 : -ECANCELED);
}

TEST_WITH(a_cancel_during_a_large_copy_marks_its_target, "--workers=1")
{
    const char *bytes = pattern(LARGE);
    phl_value source = new_bytes(bytes, LARGE);
    phl_value target = new_blank();
    cancel_under_way(source, target);
    assert_done(STD("copy", COPIES(source, target)));
    cancel_under_way(source, target);
    assert_done(STD("copy", COPIES(source, target)));
    assert_bytes(target, bytes, LARGE);
}
