/* The position of an open file, which the daemon shares with the program and with other handles. */
#include "tests/io/files.h"

#include <fcntl.h>
#include <unistd.h>

/* Transfers run in the daemon either way. */
FENCED_ALREADY

enum {
    TRANSFERS = 400,
    OWN_MOST = 200000, /* calls of the test itself meanwhile */
};

static uint64_t number_in(phl_value value)
{
    void *data;
    uint64_t number;
    phl_buffer buffer = hold(value, PHL_READ, &data);
    memcpy(&number, data, sizeof number);
    assert_ok(phl_buffer_release(buffer));
    return number;
}

TEST(writes_of_two_handles_and_the_program_overwrite_nothing)
{
    struct pair log = new_regular("", 0);
    phl_file files[] = {log.file, give(dup(log.fd))};
    phl_value texts[] = {new_text("a"), new_text("b")};
    phl_outcome gate = new_gate();
    phl_outcome last[2];
    for (size_t i = 0; i < TRANSFERS; i++)
        last[i % 2] = start_write(files[i % 2], PHL_HERE, texts[i % 2], PHL_IO(PHL_AFTER(gate)));
    phl_outcome all = combine(phl_all, last, 2);
    open_gate(gate);
    size_t own = 0;
    for (; own < OWN_MOST && phl_poll(all) == PHL_PENDING; own++)
        feed(log, "c");
    assert_done(all);

    size_t counts[UCHAR_MAX + 1] = {0};
    for (const char *byte = contents_of(log); *byte; byte++)
        counts[(unsigned char)*byte]++;
    assert_int_equal(counts['a'], TRANSFERS / 2);
    assert_int_equal(counts['b'], TRANSFERS / 2);
    assert_int_equal(counts['c'], own);
}

TEST(reads_of_two_handles_and_the_program_get_each_byte_once)
{
    size_t count = TRANSFERS + OWN_MOST;
    uint64_t *numbers = scratch_memory(count * sizeof *numbers);
    for (size_t i = 0; i < count; i++)
        numbers[i] = i;
    struct pair input = new_regular(numbers, count * sizeof *numbers);
    phl_file files[] = {input.file, give(dup(input.fd))};
    phl_outcome gate = new_gate();
    phl_outcome last[2];
    phl_value values[TRANSFERS];
    for (size_t i = 0; i < TRANSFERS; i++)
        last[i % 2] = start_read(files[i % 2], PHL_HERE, sizeof *numbers, values[i] = new_blank(),
                                 PHL_IO(PHL_AFTER(gate)));
    phl_outcome all = combine(phl_all, last, 2);
    open_gate(gate);
    size_t got = 0;
    for (; got < OWN_MOST && phl_poll(all) == PHL_PENDING; got++)
        assert_int_equal(read(input.fd, &numbers[got], sizeof *numbers), sizeof *numbers);
    for (size_t i = 0; i < TRANSFERS; i++)
        numbers[got++] = number_in(values[i]);

    bool *is_taken = scratch_memory(got);
    for (size_t i = 0; i < got; i++) {
        assert_in_range(numbers[i], 0, got - 1);
        assert_false(is_taken[numbers[i]]);
        is_taken[numbers[i]] = true;
    }
}
