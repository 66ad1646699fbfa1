/* Kernels that write through a read, or past the end of a value or of their state. */
#include "tests/system/accidents.h"
#include "tests/system/plugins/slip.h"
#include "tests/system/remote.h"

#include <phalanstery/io.h>

#include <sys/mman.h>
#include <unistd.h>

/* SLIP("overrun", (.excess = 1), WRITES(x)) submits a kernel with those fields of a struct slip. */
#define SLIP(name, fields, ...)                                                                    \
    submit(PHL_JOB(kernel_named("slip." name),                                                     \
                   PHL_ARGS_AT(&((struct slip){UNWRAP fields}), sizeof(struct slip)),              \
                   __VA_ARGS__))
#define UNWRAP(...) __VA_ARGS__
#define IN_OUT(in, out) PHL_ACCESS(phl_read(in), phl_write(out))

#define assert_error(outcome, code, words)                                                         \
    do {                                                                                           \
        phl_outcome failed = outcome;                                                              \
        assert_fails(failed, code);                                                                \
        assert_contains(error_of(failed)->message, words);                                         \
    } while (0)
#define assert_overran(outcome, words) assert_error(outcome, -EFAULT, "ran past the end of " words)
#define assert_met_damage(outcome) assert_error(outcome, -EIO, "was damaged by an overrun")
#define assert_crashed(outcome, signal) assert_error(outcome, -EOWNERDEAD, signal)

static void load(uint32_t flags)
{
    assert_ok(phl_plugin_load(conn, plugin_path("slip"), flags));
}

static ptrdiff_t address_of(phl_value value)
{
    void *data;
    assert_ok(phl_buffer_release(hold(value, PHL_READ, &data)));
    return (ptrdiff_t)data;
}

/* Makes values that follow each other in the store, and returns how far apart they are. */
static size_t new_neighbours(phl_value *values, size_t count)
{
    enum {
        BLOCK = 128
    };
    for (size_t found = 0; found < count;) {
        phl_value value = new_text("abcdefgh");
        if (found > 0 && address_of(value) != address_of(values[found - 1]) + BLOCK)
            found = 0;
        values[found++] = value;
    }
    return BLOCK;
}

/* Its bytes are "Xbcdefgh", and its epoch is good. */
static phl_value new_damaged(void)
{
    phl_value pair[2];
    size_t distance = new_neighbours(pair, 2);
    assert_fails(SLIP("overrun", (.excess = distance - 7), WRITES(pair[0])), -EFAULT);
    return pair[1];
}

/* Writes through a read */

TEST(a_write_through_a_read_ends_the_host_and_changes_nothing)
{
    load(0);
    phl_value x = new_text("abcdef");
    phl_value matrix = new_text("abcdef");
    phl_value tiles[2];
    assert_ok(phl_value_tile(matrix, 2, 3, 2, 2, tiles, 2, NULL));
    assert_crashed(SLIP("overrun", (0), READS(x)), "SIGSEGV");
    assert_crashed(SLIP("overrun", (0), USES(x, PHL_READ | PHL_RECOVER)), "SIGSEGV");
    assert_crashed(SLIP("overrun", (0), READS(new_alias(x, 1, 2, PHL_WRITE))), "SIGSEGV");
    assert_crashed(SLIP("overrun", (0), READS(tiles[1])), "SIGSEGV");
    assert_crashed(SLIP("claim_and_overrun", (0), USES(x, PHL_READ | PHL_LAZY)), "SIGSEGV");
    assert_crashed(SLIP("lend_to_read", (0), READS(x)), "SIGSEGV");
    assert_crashed(SLIP("overmap", (0), PHL_ACCESS(phl_read(x), phl_overwrite(new_blank()))),
                   "SIGSEGV");
    assert_text(x, "abcdef");
    assert_text(matrix, "abcdef");

    assert_crashed(SLIP("lend_to_read", (0), WRITES(x)), "SIGSEGV");
    assert_remains(x, "abcdef");
}

/* Overruns */

TEST(one_byte_too_many_fails_the_job_and_its_epoch_at_any_size)
{
    static const size_t sizes[] = {1,     31,     32,     33,     64,     4096,   16288,
                                   16384, 229280, 229281, 262144, 262145, 4 << 20};
    load(trust);
    for (size_t i = 0; i < LENGTH(sizes); i++) {
        char words[64];
        snprintf(words, sizeof words, "end of buffer 0, which has %zu byte", sizes[i]);
        phl_value x = new_zeros(sizes[i]);
        phl_value next = new_zeros(sizes[i]);
        assert_done(SLIP("overrun", (0), WRITES(x)));
        phl_outcome job = SLIP("overrun", (.excess = 1), WRITES(x));
        phl_outcome reader = RUN(nop, READS(x));
        assert_error(job, -EFAULT, words);
        assert_origin(reader, job);
        assert_error(SLIP("overrun", (.excess = 32), OVERWRITES(x)), -EFAULT, words);
        assert_bytes(next, scratch_memory(sizes[i]), sizes[i]);
    }
}

TEST(nothing_that_the_kernel_does_next_hides_its_overrun)
{
    load(trust);
    for (uint64_t sequel = THEN_END; sequel < THEN_CRASH; sequel++) {
        phl_value x = new_text("abc");
        assert_code(code_of(SLIP("overrun", (.sequel = sequel), WRITES(new_text("abc")))),
                    sequel == THEN_FAIL ? -EDOM : 0);
        assert_overran(SLIP("overrun", (.excess = 1, .sequel = sequel), WRITES(x)),
                       "buffer 0, which has 3 bytes");
        assert_text(x, "EFAULT");
    }
}

TEST(the_end_of_a_value_moves_with_its_size)
{
    static const size_t sizes[] = {1, 19, 21, 1000, 300000};
    load(trust);
    for (size_t i = 0; i < LENGTH(sizes); i++) {
        assert_done(SLIP("overrun", (.size = sizes[i]), WRITES(new_zeros(20))));
        assert_overran(SLIP("overrun", (.size = sizes[i], .excess = 1), WRITES(new_zeros(20))),
                       "buffer 0");
        assert_overran(SLIP("overrun", (.size = sizes[i], .excess = 1), OVERWRITES(new_blank())),
                       "buffer 0");
    }
}

TEST(children_loops_and_created_and_lazy_values_are_checked)
{
    load(trust);
    phl_value x = new_text("abc");
    assert_overran(SLIP("lend_to_write", (.excess = 1), WRITES(x)), "buffer 0");
    assert_text(x, "EFAULT");
    assert_overran(SLIP("overrun", (.size = 5, .excess = 1), PHL_LABEL("created")),
                   "buffer 0, which has 5 bytes");
    assert_overran(SLIP("overrun", (.buffer = 1, .size = 5, .excess = 1, .sequel = THEN_RELEASE),
                        READS(new_text("abc"))),
                   "buffer 1, which has 5 bytes");
    assert_overran(
        SLIP("claim_and_overrun", (.excess = 1), USES(new_text("abc"), PHL_WRITE | PHL_LAZY)),
        "buffer 0");

    phl_value in = new_zeros(1 << 20);
    phl_value out = new_blank();
    assert_done(SLIP("overmap", (.buffer = 1), PHL_ACCESS(phl_read(in), phl_overwrite(out))));
    assert_overran(
        SLIP("overmap", (.buffer = 1, .excess = 1), PHL_ACCESS(phl_read(in), phl_overwrite(out))),
        "buffer 1 (\"out\"), which has 1048576 bytes");
}

TEST(an_alias_and_the_last_part_are_checked_at_the_end_of_their_value)
{
    load(trust);
    assert_overran(SLIP("overrun", (.excess = 4), WRITES(new_alias(new_zeros(6), 1, 2, PHL_WRITE))),
                   "buffer 0, which has 2 bytes");
    phl_value tiles[4];
    assert_ok(phl_value_tile(new_text("abcdefghijklmnop"), 4, 4, 2, 2, tiles, 4, NULL));
    assert_overran(SLIP("overrun", (.excess = 1), WRITES(tiles[3])), "buffer 0, which has 4 bytes");
    assert_done(SLIP("overrun", (0), WRITES(tiles[2])));
    assert_text(tiles[2], "ijXX");
    assert_done(SLIP("overrun", (0), OVERWRITES(tiles[3])));
}

TEST(so_is_the_range_that_ends_the_value)
{
    load(trust);
    phl_value x = new_text("abcdef");
    assert_done(SLIP("lend_halves", (0), WRITES(x)));
    assert_text(x, "XXXXXX");
    assert_overran(SLIP("lend_halves", (.excess = 1), WRITES(x)), "buffer 0, which has 3 bytes");
    assert_text(x, "EFAULT");
}

TEST(copying_too_much_from_an_equal_value_is_an_overrun)
{
    load(trust);
    assert_overran(SLIP("overcopy", (.excess = 8), IN_OUT(new_zeros(64), new_zeros(64))),
                   "buffer 1 (\"out\"), which has 64 bytes");
}

TEST(a_write_to_an_empty_value_ends_the_host)
{
    load(0);
    phl_value first = new_text("abc");
    assert_done(SLIP("overrun", (0), WRITES(new_zeros(0))));
    assert_crashed(SLIP("overrun", (.excess = 1), WRITES(new_zeros(0))), "SIGSEGV");
    assert_text(first, "abc");
}

TEST(the_next_writer_is_not_blamed)
{
    for (uint64_t sequel = THEN_END; sequel <= THEN_CRASH; sequel += THEN_CRASH) {
        load(sequel == THEN_CRASH ? 0 : trust);
        phl_value x = new_text("abc");
        assert_int_not_equal(code_of(SLIP("overrun", (.excess = 9, .sequel = sequel), WRITES(x))),
                             0);
        assert_done(RUN(nop, USES(x, PHL_WRITE | PHL_RECOVER)));
        assert_done(RUN(nop, WRITES(x)));
        assert_done(SLIP("overrun", (0), WRITES(x)));
        assert_text(x, "XXX");
    }
}

/* Damage */

TEST(a_long_overrun_spoils_all_that_it_reaches_and_no_more)
{
    for (uint64_t sequel = THEN_END; sequel <= THEN_CRASH; sequel += THEN_CRASH) {
        load(sequel == THEN_CRASH ? 0 : trust);
        phl_value values[6];
        size_t distance = new_neighbours(values, LENGTH(values));
        assert_fails(SLIP("overrun", (.excess = 3 * distance, .sequel = sequel), WRITES(values[1])),
                     sequel == THEN_CRASH ? -EOWNERDEAD : -EFAULT);
        for (size_t i = 2; i < 5; i++)
            assert_text(values[i], "EIO");
        assert_text(values[0], "abcdefgh");
        assert_text(values[5], "abcdefgh");
    }
}

TEST(an_overrun_spoils_a_large_neighbour)
{
    load(trust);
    phl_value low = new_zeros(1 << 20);
    phl_value high = new_zeros(1 << 20);
    ptrdiff_t distance = address_of(high) - address_of(low);
    assert_in_range(distance, 1 << 20, 4 << 20);
    assert_overran(SLIP("overrun", (.excess = (size_t)distance - (1 << 20) + 1), WRITES(low)),
                   "buffer 0");
    assert_met_damage(RUN(nop, READS(high)));
}

TEST(a_job_that_damages_its_own_input_is_told_of_its_overrun)
{
    load(trust);
    phl_value pair[2];
    size_t distance = new_neighbours(pair, 2);
    assert_overran(SLIP("overrun", (.buffer = 1, .excess = distance), IN_OUT(pair[1], pair[0])),
                   "buffer 1");
    new_neighbours(pair, 2);
    assert_overran(SLIP("lend_to_write", (.excess = distance),
                        PHL_ACCESS(phl_write(pair[0]), phl_read(pair[1]))),
                   "buffer 0");
}

TEST(no_job_gets_through_with_a_damaged_value)
{
    load(trust);
    phl_value x = new_damaged();
    assert_met_damage(RUN(look, READS(x)));
    assert_met_damage(RUN(look, USES(x, PHL_READ | PHL_MAYBE)));
    assert_met_damage(RUN(look, READS(new_alias(x, 4, 2, PHL_READ))));
    assert_met_damage(RUN(claim, USES(x, PHL_READ | PHL_LAZY)));
    assert_met_damage(
        SLIP("overmap", (.buffer = 1), PHL_ACCESS(phl_read(x), phl_overwrite(new_blank()))));
    for (uint64_t sequel = THEN_END; sequel < THEN_CRASH; sequel++) {
        assert_met_damage(SLIP("overrun", (.sequel = sequel), WRITES(new_damaged())));
        if (sequel == THEN_YIELD) /* which overcopy would do for ever */
            continue;
        phl_value out = new_zeros(8);
        assert_error(SLIP("overcopy", (.buffer = 1, .sequel = sequel), IN_OUT(x, out)), -EIO,
                     "the value in buffer 0 (\"in\") was damaged by an overrun");
        assert_text(out, "EIO");
    }
    phl_value out = new_zeros(8);
    assert_met_damage(SLIP("overcopy", (.sequel = THEN_RELEASE), IN_OUT(x, out)));
    assert_met_damage(
        SLIP("take", (0), PHL_ACCESS(phl_write(new_damaged()), phl_overwrite(new_blank()))));
}

TEST(the_parts_of_a_damaged_value_are_damaged)
{
    load(trust);
    phl_value pair[2];
    phl_value parts[2];
    phl_outcome split;
    size_t distance = new_neighbours(pair, 2);
    assert_ok(phl_value_split(pair[1], (phl_range[]){{0, 4}, {4, 4}}, 2, parts, &split));
    assert_done(split);
    assert_fails(SLIP("overrun", (.excess = distance), WRITES(pair[0])), -EFAULT);
    assert_met_damage(SLIP("overrun", (0), OVERWRITES(parts[0])));
    assert_text(parts[1], "EIO");
    assert_done(RUN(put, TEXT("12345678"), OVERWRITES(pair[1])));
    assert_text(parts[1], "5678");
}

TEST(damage_while_a_job_or_a_client_has_the_value_counts)
{
    load(trust);
    phl_value values[4];
    size_t distance = new_neighbours(values, LENGTH(values));
    phl_job *reader = PUPPET(READS(values[1]));
    phl_job *writer = PUPPET(OVERWRITES(values[2]));
    scribble(writer, 0, "12345678");
    char *data;
    phl_buffer buffer = hold(values[3], PHL_OVERWRITE, (void **)&data);
    memset(data, '1', 8);
    assert_fails(SLIP("overrun", (.excess = 3 * distance), WRITES(values[0])), -EFAULT);
    assert_non_null(phl_data(writer, 0));
    end_done(reader);
    end_done(writer);
    assert_ok(phl_buffer_release(buffer));
    assert_met_damage(outcome_of(reader));
    assert_met_damage(outcome_of(writer));
    assert_text(values[3], "EIO");
}

TEST(a_damaged_value_is_not_copied_published_or_written_to_a_file)
{
    load(trust);
    phl_value x = new_damaged();
    assert_text(copy_of(x), "EIO");
    assert_code(phl_value_get(x, scratch_memory(8), 8), -EIO);
    assert_contains(phl_last_error(), "was damaged by an overrun");

    phl_outcome outcome;
    assert_ok(phl_publish(x, NAME, &outcome));
    assert_met_damage(outcome);
    assert_code(phl_value_unlink(conn, NAME), -ENOENT);

    int fd = memfd_create("output", MFD_CLOEXEC);
    phl_file file;
    assert_ok(phl_file_from(conn, fd, &file));
    assert_ok(phl_file_write(file, 0, x, NULL, &outcome));
    assert_met_damage(outcome);
    assert_int_equal(lseek(fd, 0, SEEK_END), 0);

    assert_int_equal(pwrite(fd, "new", 3, 0), 3);
    assert_ok(phl_file_read(file, 0, PHL_TO_END, x, NULL, NULL));
    assert_text(x, "new");
    close(fd);
}

TEST(recover_sees_damaged_bytes_and_only_a_write_repairs_them)
{
    load(trust);
    phl_value x = new_damaged();
    assert_remains(x, "Xbcdefgh");
    assert_result(RUN(look, USES(x, PHL_READ | PHL_RECOVER)), "Xbcdefgh");
    assert_done(RUN(nop, OVERWRITES(x)));
    phl_buffer unmapped;
    phl_outcome granted;
    assert_ok(phl_acquire(x, PHL_OVERWRITE, &unmapped, &granted));
    assert_done(granted);
    assert_ok(phl_buffer_release(unmapped));
    assert_text(x, "EIO");
    assert_done(RUN(append, TEXT("!"), USES(x, PHL_WRITE | PHL_RECOVER)));
    assert_text(x, "Xbcdefgh!");
}

TEST(an_overwrite_repairs_a_damaged_value)
{
    load(trust);
    phl_value values[] = {new_damaged(), new_damaged(), new_damaged(), new_damaged()};
    assert_done(SLIP("overrun", (0), OVERWRITES(values[0])));
    assert_done(SLIP("overrun", (.size = 9), OVERWRITES(values[1])));
    assert_ok(phl_value_set(values[2], "12345678", 8));
    assert_done(
        SLIP("take", (0), PHL_ACCESS(phl_write(new_text("abc")), phl_overwrite(values[3]))));
    assert_text(values[0], "XXXXXXXX");
    assert_text(values[1], "XXXXXXXXX");
    assert_text(values[2], "12345678");
    assert_text(values[3], "abc");
}

TEST(a_clients_overrun_fails_its_epoch)
{
    phl_value x = new_text("abc");
    char *data;
    phl_buffer buffer = hold(x, PHL_WRITE, (void **)&data);
    data[3] = '\0';
    assert_ok(phl_buffer_release(buffer));
    assert_overran(RUN(nop, READS(x)), "its buffer, which has 3 bytes");
}

/* The state block */

TEST(a_short_overrun_of_the_state_fails_the_job)
{
    static const uint64_t sequels[] = {THEN_END, THEN_YIELD, THEN_FAIL, THEN_RELEASE};
    load(trust);
    assert_done(SLIP("overrun_state", (0), PHL_LABEL("exact")));
    assert_done(SLIP("rest", (0), PHL_LABEL("exact")));
    for (uint64_t excess = 1; excess < 16; excess += 7) {
        for (size_t i = 0; i < LENGTH(sequels); i++) {
            phl_value x = new_text("abc");
            assert_overran(
                SLIP("overrun_state", (.excess = excess, .sequel = sequels[i]), WRITES(x)),
                "its state block, which has 21 bytes");
            assert_text(x, "EFAULT");
        }
        assert_overran(SLIP("rest", (.excess = excess), PHL_LABEL("in the cleanup hook")),
                       "its state block");
    }
    assert_int_equal(status()->host_deaths, 0);
}

TEST(a_long_overrun_of_the_state_ends_the_host)
{
    load(0);
    assert_crashed(SLIP("overrun_state", (.excess = 16), WRITES(new_text("abc"))), "SIGABRT");
    assert_crashed(SLIP("overrun_state", (.excess = 48), WRITES(new_text("abc"))), "SIGABRT");
}

/* AddressSanitizer */

TEST(asan_in_a_host_allows_the_bytes_of_a_value_and_no_others)
{
    static const size_t sizes[] = {3, 32, 17, 1, 1000, 24, 300000, 262144, 262100};
    load(0);
    if (code_of(SLIP("measure", (0), READS(new_text("a")))) == -ENOSYS)
        skip();
    phl_value resized = new_text("a");
    for (size_t i = 0; i < LENGTH(sizes); i++) {
        phl_value x = new_zeros(sizes[i]);
        assert_int_equal(number_of(SLIP("measure", (0), READS(x))), sizes[i]);
        assert_int_equal(number_of(SLIP("measure", (0), WRITES(x))), sizes[i]);
        assert_int_equal(number_of(SLIP("measure", (.size = sizes[i]), WRITES(resized))), sizes[i]);
        assert_ok(phl_value_free(x));
    }
}

TEST(a_crash_names_the_slip)
{
    load(0);
    assert_crashed(
        SLIP("overmap", (0), PHL_ACCESS(phl_read(new_text("a")), phl_overwrite(new_blank()))),
        "it wrote to buffer 0 (\"in\"), which it may only read");
    assert_crashed(SLIP("overrun", (.excess = 1), WRITES(new_zeros(0))),
                   "buffer 0, which has 0 bytes");
    assert_crashed(SLIP("overrun", (.excess = 9, .sequel = THEN_CRASH), WRITES(new_text("abc"))),
                   "it ran past the end of buffer 0, which has 3 bytes");
    assert_crashed(SLIP("overrun_state", (.excess = 16), WRITES(new_text("a"))),
                   "it ran past the end of its state block");
}
