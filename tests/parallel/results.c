/* What loops compute, against serial loops over seeded data. */
#include "tests/parallel/common.h"

static const size_t counts[] = {0, 1, 2, 3, 63, 64, 65, 255, 256, 257, 4097, 33333, 300007};

static void *noise(size_t size, uint64_t seed)
{
    uint8_t *bytes = scratch_memory(size + 1);
    for (size_t i = 0; i < size; i++) {
        seed = seed * 6364136223846793005U + 1442695040888963407U;
        bytes[i] = (uint8_t)(seed >> 56);
    }
    return bytes;
}

static struct hash hash_of(const uint32_t *numbers, size_t count)
{
    struct hash sum = {0, 1};
    for (size_t i = 0; i < count; i++)
        sum = hash_append(sum, (struct hash){numbers[i], HASH_BASE});
    return sum;
}

/* Keeps the elements that are odd, going by their first four bytes or their only one. */
static size_t keep_odd(void *elements, size_t count, size_t size)
{
    size_t kept = 0;
    for (char *at = elements; count-- > 0; at += size) {
        uint64_t wide = 0;
        uint32_t number = (uint8_t)*at;
        if (size == sizeof wide)
            memcpy(&wide, at, sizeof wide);
        else if (size > 1)
            memcpy(&number, at, sizeof number);
        if ((size == sizeof wide ? wide : number) % 2)
            memmove((char *)elements + size * kept++, at, size);
    }
    return kept;
}

static struct triple *expanded(const uint32_t *numbers, size_t count)
{
    struct triple *triples = scratch_memory(count * sizeof *triples + 1);
    for (size_t i = 0; i < count; i++)
        triples[i] = (struct triple){numbers[i], numbers[i] * numbers[i], (uint32_t)i};
    return triples;
}

static void assert_hash(phl_outcome outcome, phl_value value, struct hash expected)
{
    struct hash found;
    assert_code(phl_result(outcome, &found, sizeof found), sizeof found);
    assert_memory_equal(&found, &expected, sizeof found);
    assert_bytes(value, &expected, sizeof expected);
}

TEST(a_pipeline_of_all_kinds_needs_no_waits)
{
    load("loops");
    phl_value odd = new_blank();
    phl_value triples = new_blank();
    phl_value sum = new_blank();
    for (size_t c = 0; c < LENGTH(counts); c++) {
        size_t count = counts[c];
        uint32_t *numbers = noise(count * sizeof *numbers, c);
        uint32_t step = 3;
        phl_value x = new_bytes(numbers, count * sizeof *numbers);
        phl_outcome filtered;
        phl_outcome reduced;
        assert_ok(
            phl_parallel_for(conn, kernel_named("loops.advance"), &step, sizeof step, x, NULL));
        assert_ok(phl_filter(conn, kernel_named("loops.odd32"), NULL, 0, x, odd, &filtered));
        assert_ok(phl_map(conn, kernel_named("loops.expand"), NULL, 0, odd, triples, NULL));
        assert_ok(phl_reduce(conn, kernel_named("loops.hash"), NULL, 0, triples, sum, &reduced));

        for (size_t i = 0; i < count; i++)
            numbers[i] += step * (uint32_t)i;
        assert_bytes(x, numbers, count * sizeof *numbers);
        count = keep_odd(numbers, count, sizeof *numbers);
        assert_int_equal(number_of(filtered), count);
        assert_bytes(odd, numbers, count * sizeof *numbers);
        struct triple *expected = expanded(numbers, count);
        assert_bytes(triples, expected, count * sizeof *expected);
        assert_hash(reduced, sum, hash_of((uint32_t *)expected, 3 * count));
    }
}

/* All of it is submitted before its input exists, so only the epochs can order it. */
TEST(a_pipeline_waits_for_its_input_and_passes_on_its_fate)
{
    load("loops");
    for (int cancels = 0; cancels < 2; cancels++) {
        phl_value x = new_blank();
        phl_value odd = new_blank();
        phl_value triples = new_blank();
        phl_value sum = new_blank();
        phl_outcome gate = new_gate();
        phl_outcome source = RUN(append, TEXT("111122223333"), WRITES(x), PHL_AFTER(gate));
        phl_outcome reduced;
        assert_ok(phl_filter(conn, kernel_named("loops.odd32"), NULL, 0, x, odd, NULL));
        assert_ok(phl_map(conn, kernel_named("loops.expand"), NULL, 0, odd, triples, NULL));
        assert_ok(phl_reduce(conn, kernel_named("loops.hash"), NULL, 0, triples, sum, &reduced));
        assert_pending(reduced);
        if (cancels) {
            assert_code(phl_cancel(source), PHL_BEFORE_START);
            assert_canceled(reduced);
            assert_origin(reduced, source);
        } else {
            open_gate(gate);
            const uint32_t kept[] = {0x31313131, 0x33333333};
            assert_hash(reduced, sum, hash_of((uint32_t *)expanded(kept, 2), 6));
        }
    }
}

static void check_filter(const char *name, void *elements, size_t count, size_t size)
{
    phl_value out = new_text("what was there");
    phl_outcome outcome =
        submit(PHL_JOB(kernel_named(name), IN_OUT(new_bytes(elements, count * size), out)));
    size_t kept = keep_odd(elements, count, size);
    assert_int_equal(number_of(outcome), kept);
    assert_bytes(out, elements, kept * size);
}

TEST(a_filter_keeps_the_order_for_any_size_of_element)
{
    enum {
        COUNT = 20011,
        LARGE = 4200001 /* its blocks have several strips */
    };
    load("loops");
    check_filter("loops.odd8", noise(LARGE, 1), LARGE, 1);
    check_filter("loops.odd64", noise(COUNT * 8, 2), COUNT, 8);
    check_filter("loops.odd96", noise(COUNT * 12, 3), COUNT, 12);
    check_filter("loops.odd8", scratch_memory(COUNT), COUNT, 1);
    check_filter("loops.odd8", memset(scratch_memory(COUNT), 1, COUNT), COUNT, 1);
}

static uint64_t bits_of_dot(const double *x, const double *y, size_t count)
{
    return number_of(LOOP("dot", IN_OUT_AND(new_bytes(x, count * sizeof *x), new_blank(),
                                            new_bytes(y, count * sizeof *y))));
}

TEST_WITH(a_sum_has_the_same_bits_for_any_workers_and_scheduler, "--workers=1")
{
    enum {
        COUNT = 200003
    };
    static const char *const options[] = {"--workers=2", "--workers=5", "--scheduler=debug:7"};
    const int32_t *seeds = noise(COUNT * sizeof *seeds, 4);
    double *x = scratch_memory(COUNT * sizeof *x);
    double *y = scratch_memory(COUNT * sizeof *y);
    double forwards = 0;
    double backwards = 0;
    for (size_t i = 0; i < COUNT; i++) {
        x[i] = seeds[i] / 7.0;
        y[i] = 1.0 / (1 + (uint16_t)seeds[i]);
        forwards += x[i] * y[i];
    }
    for (size_t i = COUNT; i-- > 0;)
        backwards += x[i] * y[i];
    assert_true(forwards != backwards); /* so the order shows in these terms */

    load("loops");
    uint64_t bits = bits_of_dot(x, y, COUNT);
    double sum;
    memcpy(&sum, &bits, sizeof sum);
    assert_true(sum / forwards > 1 - 1e-9 && sum / forwards < 1 + 1e-9);
    for (size_t i = 0; i < LENGTH(options); i++) {
        restart_daemon(options[i]);
        load("loops");
        for (int round = 0; round < 2; round++)
            assert_int_equal(bits_of_dot(x, y, COUNT), bits);
    }
}

TEST_WITH(a_large_sum_is_only_in_the_value_and_its_scratch_space_is_bounded, "--workers=4",
          "--limit=store=8M")
{
    enum {
        COUNT = 50000
    };
    load("loops");
    const uint32_t *numbers = noise(COUNT * sizeof *numbers, 5);
    struct histogram *expected = scratch_memory(sizeof *expected);
    for (size_t i = 0; i < COUNT; i++)
        expected->bins[numbers[i] % BINS]++;
    phl_value in = new_bytes(numbers, COUNT * sizeof *numbers);
    phl_value out = new_blank();
    assert_code(phl_result(LOOP("tally", IN_OUT(in, out)), NULL, 0), 0);
    assert_bytes(out, expected, sizeof *expected);

    phl_value ballast = new_zeros(6 << 20);
    phl_outcome crowded = LOOP("tally", IN_OUT(in, out));
    assert_fails(crowded, -ENOSPC);
    assert_contains(error_of(crowded)->message, "scratch space");
    assert_fails(LOOP("expand", IN_OUT(ballast, out)), -ENOSPC);
}

/* Tiles a matrix of numbers into a left and a right part, and returns the right one. */
static phl_value right_tile(const uint32_t *matrix, size_t rows, size_t width, size_t left)
{
    phl_value parts[2];
    phl_value whole = new_bytes(matrix, rows * width * sizeof *matrix);
    assert_ok(phl_value_tile(whole, rows, width * sizeof *matrix, rows, left * sizeof *matrix,
                             parts, 2, NULL));
    return parts[1];
}

TEST(tiles_and_aliases_act_as_their_elements_in_a_row)
{
    enum {
        ROWS = 120,
        WIDTH = 301,
        LEFT = 200,
        COUNT = ROWS * (WIDTH - LEFT)
    };
    load("loops");
    uint32_t *matrix = noise(sizeof *matrix * ROWS * WIDTH, 6);
    uint32_t *numbers = scratch_memory(COUNT * sizeof *numbers);
    uint32_t step = 5;
    for (size_t i = 0; i < COUNT; i++)
        numbers[i] = matrix[i / (WIDTH - LEFT) * WIDTH + LEFT + i % (WIDTH - LEFT)] + step * i;
    phl_value tile = right_tile(matrix, ROWS, WIDTH, LEFT);
    phl_value out = new_blank();
    LOOP("advance", PHL_ARGS(step), WRITES(tile));
    assert_bytes(tile, numbers, COUNT * sizeof *numbers);
    assert_hash(LOOP("hash", IN_OUT(tile, out)), out, hash_of(numbers, COUNT));

    /* Its rows end elsewhere than those of the input. */
    phl_value wide = right_tile(NULL, 3 * (WIDTH - LEFT), 2 * ROWS, ROWS);
    assert_fails(LOOP("expand", IN_OUT(new_zeros(4), wide)), -ERANGE);
    LOOP("expand", IN_OUT(tile, wide));
    assert_bytes(wide, expanded(numbers, COUNT), COUNT * sizeof(struct triple));

    LOOP("odd32", IN_OUT(tile, out));
    size_t kept = keep_odd(numbers, COUNT, sizeof *numbers);
    assert_bytes(out, numbers, kept * sizeof *numbers);
    phl_value column = right_tile(NULL, kept, 2, 1);
    LOOP("odd32", IN_OUT(tile, column));
    assert_bytes(column, numbers, kept * sizeof *numbers);

    phl_value square = right_tile(NULL, 2, 4, 2);
    assert_hash(LOOP("hash", IN_OUT(new_alias(out, 4, 400, PHL_READ), square)), square,
                hash_of(numbers + 1, 100));
}

static void assert_refused(phl_outcome outcome, int code, const char *cause)
{
    assert_fails(outcome, code);
    assert_contains(error_of(outcome)->message, cause);
}

TEST(values_that_do_not_fit_are_refused_with_the_cause)
{
    load("loops");
    uint32_t step = 1;
    phl_value x = new_zeros(32);
    phl_value tile = right_tile(NULL, 2, 6, 3);
    phl_value out = new_blank();
    assert_refused(LOOP("hash", IN_OUT(new_zeros(6), out)), -EINVAL, "input has 6 bytes");
    assert_string_equal(text_in(out, PHL_READ), "EINVAL");
    assert_refused(LOOP("odd64", IN_OUT(tile, out)), -EINVAL, "rows of 12 bytes");
    assert_refused(LOOP("hash", IN_OUT(new_alias(x, 2, 8, PHL_READ), out)), -EINVAL,
                   "aligned to 4");
    assert_refused(LOOP("hash", IN_OUT(x, tile)), -ERANGE, "needs 16 bytes");
    assert_refused(LOOP("dot", IN_OUT_AND(x, out, new_zeros(24))), -EINVAL,
                   "access 2 has 24 bytes, and not 4 elements of 8");
    assert_refused(LOOP("dot", IN_OUT_AND(new_zeros(8), out, new_alias(x, 1, 8, PHL_READ))),
                   -EINVAL, "access 2 is not aligned");
    assert_refused(LOOP("look_up", IN_OUT_AND(x, out, right_tile(NULL, 2, 2, 1))), -EINVAL, "tile");
    assert_refused(LOOP("advance", PHL_ARGS(step), WRITES(new_blank())), -ENODATA, "no data");
    assert_refused(LOOP("advance", PHL_ARGS(step), READS(x)), -EINVAL, "must write");
    assert_refused(LOOP("advance", WRITES(x)), -EINVAL, "4 bytes of arguments");
    assert_fails(LOOP("expand", IN_OUT(x, x)), -EDEADLK);
}

TEST(modifiers_of_accesses_and_whole_inputs_work)
{
    load("loops");
    phl_value in = new_blank();
    phl_value out = new_blank();
    phl_value table = new_text("abc");
    phl_outcome gate = new_gate();
    RUN(append, TEXT("0125"), WRITES(in), PHL_AFTER(gate));
    RUN(append, TEXT("d"), WRITES(table), PHL_AFTER(gate));
    phl_outcome lazy = LOOP("look_up", PHL_ACCESS(phl_use(in, PHL_READ | PHL_LAZY),
                                                  phl_use(out, PHL_OVERWRITE | PHL_LAZY),
                                                  phl_use(table, PHL_READ | PHL_LAZY)));
    assert_pending(lazy);
    open_gate(gate);
    assert_text(out, "abcb");

    phl_outcome of_nothing = LOOP(
        "hash", PHL_ACCESS(phl_use(new_failed("four"), PHL_READ | PHL_MAYBE), phl_overwrite(out)));
    assert_hash(of_nothing, out, hash_of(NULL, 0));
}

TEST(a_kernel_spawns_loops_and_many_run_at_once)
{
    enum {
        COUNT = 100000,
        JOBS = 8
    };
    load("loops");
    uint32_t *numbers = noise(COUNT * sizeof *numbers, 7);
    phl_value in = new_bytes(numbers, COUNT * sizeof *numbers);
    phl_value outs[JOBS];
    for (size_t i = 0; i < JOBS; i++) {
        outs[i] = new_blank();
        LOOP("nest", IN_OUT(in, outs[i]));
    }
    struct hash expected = hash_of(numbers, keep_odd(numbers, COUNT, sizeof *numbers));
    for (size_t i = 0; i < JOBS; i++)
        assert_bytes(outs[i], &expected, sizeof expected);
}

TEST(loops_in_cxx_work_and_their_exceptions_are_errors)
{
    load("cxx");
    phl_value numbers = new_zeros(20000 * sizeof(int));
    phl_value even = new_blank();
    phl_value halves = new_blank();
    submit(PHL_JOB(kernel_named("cxx.count_up"), WRITES(numbers)));
    submit(PHL_JOB(kernel_named("cxx.even"), IN_OUT(numbers, even)));
    submit(PHL_JOB(kernel_named("cxx.halve"), IN_OUT(even, halves)));
    phl_value sum = new_blank();
    submit(PHL_JOB(kernel_named("cxx.sum"), IN_OUT(halves, sum)));
    assert_bytes(sum, &(long){10000L * 9999 / 2}, sizeof(long));
    assert_refused(submit(PHL_JOB(kernel_named("cxx.sum"), TEXT("throw"), IN_OUT(halves, sum))),
                   -EIO, "too much");
    assert_refused(submit(PHL_JOB(kernel_named("cxx.halve"), IN_OUT(numbers, halves))), -EDOM,
                   "an odd number");
}
