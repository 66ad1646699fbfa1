/* Ranges and tiles with queues of their own. */
#include "tests/system/remote.h"

/* "aa-bb-" is split into its two words, which leaves bytes between and behind them. */
static const phl_range words[] = {{0, 2}, {3, 2}};

static phl_value new_split(phl_value parts[2])
{
    phl_value whole = new_text("aa-bb-");
    assert_ok(phl_value_split(whole, words, 2, parts, NULL));
    return whole;
}

/* The code of the call, or else of its outcome. */
static int split(phl_value whole, const phl_range *ranges, size_t count)
{
    phl_outcome outcome;
    phl_value *parts = scratch_memory((count + 1) * sizeof *parts);
    int error = phl_value_split(whole, ranges, count, parts, &outcome);
    return error ? error : code_of(outcome);
}

TEST(parts_run_in_parallel_and_the_whole_waits_for_all)
{
    phl_value parts[2];
    phl_value whole = new_split(parts);
    phl_job *writers[] = {PUPPET(WRITES(parts[0])), PUPPET(WRITES(parts[1]))};
    phl_job *reader = PUPPET(READS(whole));
    phl_outcome later = RUN(put, TEXT("zz"), WRITES(parts[0]));
    scribble(writers[0], 0, "AA");
    scribble(writers[1], 0, "BB");
    end_done(writers[0]);
    assert_done(outcome_of(writers[0]));
    assert_waiting(outcome_of(reader));
    end_done(writers[1]);
    assert_string_equal(seen_by(reader, 0), "AA-BB-");
    assert_text(parts[1], "BB");
    assert_waiting(later);
    end_done(reader);
    assert_text(whole, "zz-BB-");
}

TEST(tiles_are_strided_and_smaller_at_the_far_edges)
{
    const char *expected[] = {"abfg", "cdhi", "ej", "kl", "mn", "o"};
    phl_value tiles[6];
    phl_value matrix = new_text("abcde"
                                "fghij"
                                "klmno");
    assert_ok(phl_value_tile(matrix, 3, 5, 2, 2, tiles, 6, NULL));
    for (size_t i = 0; i < LENGTH(tiles); i++) {
        assert_text(tiles[i], expected[i]);
        assert_result(RUN(look, READS(tiles[i])), expected[i]);
    }
    phl_job *job = PUPPET(READS(tiles[1]));
    assert_int_equal(phl_rows(job, 0), 2);
    assert_int_equal(phl_stride(job, 0), 5);
    assert_int_equal(phl_size(job, 0), 4);
}

TEST(getting_setting_copying_and_assigning_pack_the_rows_of_a_tile)
{
    char packed[5] = "";
    phl_value tiles[2];
    phl_value matrix = new_text("abcd"
                                "efgh");
    assert_ok(phl_value_tile(matrix, 2, 4, 2, 2, tiles, 2, NULL));
    assert_ok(phl_value_get(tiles[1], packed, 4));
    assert_string_equal(packed, "cdgh");
    assert_ok(phl_value_set(tiles[0], "1256", 4));
    assert_text(matrix, "12cd56gh");
    assert_text(copy_of(tiles[0]), "1256");
    assert_ok(assign(tiles[1], new_text("3478")));
    assert_text(matrix, "12345678");
    assert_ok(assign(tiles[0], tiles[1]));
    assert_text(matrix, "34347878");
}

TEST(making_and_removing_a_partition_are_writes_to_the_whole)
{
    phl_value parts[2];
    phl_outcome made;
    phl_outcome removed;
    phl_value whole = new_blank();
    phl_outcome gate = new_gate();
    RUN(put, TEXT("aa-bb-"), WRITES(whole), PHL_AFTER(gate));
    assert_ok(phl_value_split(whole, words, 2, parts, &made));
    phl_job *reader = PUPPET(READS(parts[1]));
    assert_ok(phl_value_merge(whole, &removed));
    phl_outcome grown = RUN(append, TEXT("cc"), WRITES(whole));
    assert_waiting(made);
    assert_contains(info_of(made)->kernel, "builtin.");
    open_gate(gate);
    assert_string_equal(seen_by(reader, 0), "bb");
    assert_waiting(removed);
    end_done(reader);
    assert_done(grown);
    assert_text(whole, "aa-bb-cc");
}

TEST(a_canceled_split_keeps_the_parts_behind_the_whole)
{
    phl_value parts[2];
    phl_outcome made;
    phl_value whole = new_text("aa-bb-");
    phl_job *writer = await_step(PUPPET(WRITES(whole)));
    assert_ok(phl_value_split(whole, words, 2, parts, &made));
    assert_code(phl_cancel(made), PHL_BEFORE_START);
    await_condition(status()->jobs_unfinished == 1);
    phl_outcome later = RUN(put, TEXT("zz"), OVERWRITES(parts[0]));
    assert_waiting(later);
    scribble(writer, 0, "AA");
    end_done(writer);
    assert_remains(whole, "zz-bb-");
}

TEST(a_canceled_merge_keeps_the_whole_behind_the_parts)
{
    phl_value parts[2];
    phl_outcome removed;
    phl_value whole = new_split(parts);
    phl_job *writer = await_step(PUPPET(WRITES(parts[0])));
    assert_ok(phl_value_merge(whole, &removed));
    assert_code(phl_cancel(removed), PHL_BEFORE_START);
    await_condition(status()->jobs_unfinished == 1);
    phl_outcome later = RUN(put, TEXT("zz"), OVERWRITES(whole));
    assert_waiting(later);
    scribble(writer, 0, "AA");
    end_done(writer);
    assert_text(whole, "zz");
}

TEST(the_parts_of_a_removed_partition_are_stale_and_mark_nothing)
{
    phl_value parts[2];
    phl_value again[2];
    phl_value whole = new_split(parts);
    phl_value alias = new_alias(parts[1], 0, 1, PHL_WRITE);
    assert_ok(phl_value_merge(whole, NULL));
    assert_ok(phl_value_split(whole, words, 2, again, NULL));
    assert_fails(RUN(nop, WRITES(parts[0])), -ESTALE);
    assert_fails(RUN(nop, WRITES(alias)), -ESTALE);
    assert_text(parts[1], "ESTALE");
    assert_ok(phl_value_free(parts[0]));
    assert_text(again[0], "aa");
    assert_text(whole, "aa-bb-");
}

TEST(only_a_plain_value_has_a_partition_and_only_one)
{
    phl_value parts[2];
    phl_value plain = new_text("aa-bb-");
    phl_value whole = new_split(parts);
    assert_true(phl_value_merge(plain, NULL) < 0);
    assert_true(phl_value_merge(parts[0], NULL) < 0);
    assert_true(split(whole, words, 1) < 0);
    assert_true(split(parts[0], words, 1) < 0);
    assert_true(split(new_alias(plain, 0, 6, PHL_WRITE), words, 2) < 0);
    assert_remains(parts[1], "bb");
}

TEST(ranges_are_disjoint_and_not_empty_and_come_in_any_order)
{
    const phl_range bad[][2] = {{{0, 3}, {2, 2}}, {{0, 2}, {3, 0}}, {{0, 1}, {SIZE_MAX, 2}}};
    phl_value parts[2];
    phl_value whole = new_text("aa-bb-");
    for (size_t i = 0; i < LENGTH(bad); i++)
        assert_true(phl_value_split(whole, bad[i], 2, parts, NULL) < 0);
    assert_code(split(whole, words, 0), -EINVAL);
    assert_ok(phl_value_split(whole, (phl_range[]){words[1], words[0]}, 2, parts, NULL));
    assert_text(parts[0], "bb");
}

TEST(a_tiling_must_add_up)
{
    phl_value tiles[4];
    phl_value matrix = new_zeros(16);
    assert_code(phl_value_tile(matrix, 4, 4, 2, 2, tiles, 3, NULL), -EINVAL);
    assert_code(phl_value_tile(matrix, 4, 4, 0, 2, tiles, 4, NULL), -EINVAL);
    assert_code(phl_value_tile(matrix, 4, 4, 2, 0, tiles, 4, NULL), -EINVAL);
    assert_true(phl_value_tile(matrix, 1UL << 32, 1UL << 32, SIZE_MAX, SIZE_MAX, tiles, 1, NULL) <
                0);
    assert_ok(phl_value_tile(matrix, 4, 4, SIZE_MAX, SIZE_MAX, tiles, 1, NULL));
    assert_done(RUN(nop, READS(tiles[0])));
}

TEST(a_partition_has_65536_parts_and_no_more)
{
    enum {
        PARTS = 65536
    };
    phl_value *parts = scratch_memory((PARTS + 1) * sizeof *parts);
    phl_value whole = new_zeros(PARTS + 1);
    assert_code(phl_value_tile(whole, 1, PARTS + 1, 1, 1, parts, PARTS + 1, NULL), -E2BIG);
    assert_ok(phl_value_tile(whole, 1, PARTS, 1, 1, parts, PARTS, NULL));
    RUN(put, TEXT("x"), WRITES(parts[0]));
    assert_text(whole, "x");
}

TEST(partitioning_a_value_that_is_too_short_fails)
{
    phl_value parts[2];
    phl_outcome made;
    phl_value whole = new_text("aa-b");
    assert_ok(phl_value_split(whole, words, 2, parts, &made));
    assert_fails(made, -ERANGE);
    assert_text(whole, "ERANGE");
    assert_text(parts[0], "ERANGE");
    assert_remains(parts[0], "aa");
    assert_fails(RUN(put, TEXT("BB"), OVERWRITES(parts[1])), -ERANGE);
}

TEST(the_size_is_fixed_and_nothing_is_taken)
{
    phl_value parts[2];
    phl_value whole = new_split(parts);
    const phl_value fixed[] = {whole, parts[0]};
    for (size_t i = 0; i < LENGTH(fixed); i++) {
        phl_job *job = PUPPET(PHL_ACCESS(phl_write(fixed[i]), phl_write(new_text("other!"))));
        assert_ok(phl_resize(job, 0, phl_size(job, 0)));
        assert_code(phl_resize(job, 0, 7), -EPERM);
        assert_code(phl_take(job, 0, 1), -EPERM);
        assert_code(phl_take(job, 1, 0), -EPERM);
        end_done(job);
    }
    assert_ok(assign(whole, new_text("AA+BB+")));
    assert_text(parts[1], "BB");
    assert_code(assign(whole, new_text("short")), -ERANGE);
    assert_code(assign(parts[0], new_text("long")), -ERANGE);
    assert_remains(whole, "AA+BB+");
}

TEST(a_part_fails_and_heals_alone)
{
    phl_value parts[2];
    phl_value whole = new_split(parts);
    RUN(fails, WRITES(parts[0]));
    assert_text(parts[1], "bb");
    assert_text(whole, "EDOM");
    assert_text(new_alias(whole, 3, 2, PHL_READ), "EDOM");
    RUN(put, TEXT("AA"), OVERWRITES(parts[0]));
    assert_text(whole, "AA-bb-");
}

TEST(the_whole_marks_and_heals_every_part_and_the_bytes_between)
{
    phl_value parts[2];
    phl_value whole = new_split(parts);
    RUN(fails, WRITES(whole));
    assert_text(parts[0], "EDOM");
    RUN(put, TEXT("AA"), OVERWRITES(parts[0]));
    assert_text(parts[1], "EDOM");
    RUN(put, TEXT("BB"), OVERWRITES(parts[1]));
    assert_text(whole, "EDOM");
    RUN(fails, WRITES(parts[1]));
    RUN(nop, USES(whole, PHL_WRITE | PHL_RECOVER));
    assert_text(parts[1], "BB");
    assert_text(whole, "AA-BB-");
}

TEST(without_bytes_between_them_the_parts_heal_the_whole)
{
    phl_value parts[2];
    phl_value whole = new_text("ab");
    assert_ok(phl_value_tile(whole, 1, 2, 1, 1, parts, 2, NULL));
    RUN(fails, WRITES(whole));
    RUN(put, TEXT("A"), OVERWRITES(parts[0]));
    RUN(put, TEXT("B"), OVERWRITES(parts[1]));
    assert_text(whole, "AB");
    assert_ok(phl_value_merge(whole, NULL));
    assert_text(whole, "AB");
}

TEST(the_whole_sees_the_first_error_or_else_the_first_cancel)
{
    phl_value parts[2];
    phl_value whole = new_split(parts);
    RUN(quits, WRITES(parts[1]));
    phl_outcome first_cancel = RUN(quits, WRITES(parts[0]));
    assert_origin(RUN(nop, READS(whole)), first_cancel);
    RUN(fails, NUMBER(EIO), OVERWRITES(parts[1]));
    assert_text(whole, "EIO");
    RUN(fails, NUMBER(ERANGE), OVERWRITES(parts[0]));
    assert_text(whole, "ERANGE");
    RUN(fails, OVERWRITES(whole));
    RUN(fails, NUMBER(EIO), OVERWRITES(parts[0]));
    assert_text(whole, "EDOM");
}

TEST(a_failure_survives_splitting_and_merging)
{
    phl_value parts[2];
    phl_outcome merged;
    phl_value whole = new_split(parts);
    RUN(fails, WRITES(parts[1]));
    assert_ok(phl_value_merge(whole, &merged));
    assert_fails(merged, -EDOM);
    assert_text(whole, "EDOM");
    assert_ok(phl_value_split(whole, words, 2, parts, NULL));
    assert_text(parts[0], "EDOM");
}

TEST(a_job_takes_several_parts_but_not_a_part_beside_the_whole)
{
    phl_value parts[2];
    phl_value whole = new_split(parts);
    assert_done(RUN(nop, PHL_ACCESS(phl_write(parts[0]), phl_write(parts[1]))));
    assert_done(RUN(nop, PHL_ACCESS(phl_read(parts[0]), phl_read(whole))));
    assert_fails(RUN(nop, PHL_ACCESS(phl_write(parts[0]), phl_read(whole))), -EDEADLK);
    assert_text(parts[0], "EDEADLK");
    assert_text(parts[1], "bb");
}

TEST(an_alias_of_a_part_is_on_that_part_and_an_older_alias_on_all)
{
    phl_value parts[2];
    phl_value whole = new_text("aa-bb-");
    phl_value older = new_alias(whole, 0, 1, PHL_READ);
    assert_ok(phl_value_split(whole, words, 2, parts, NULL));
    phl_job *writer = await_step(PUPPET(WRITES(new_alias(parts[1], 1, 1, PHL_WRITE))));
    phl_outcome reader = RUN(look, READS(older));
    assert_text(parts[0], "aa");
    assert_waiting(reader);
    scribble(writer, 0, "B");
    end_done(writer);
    assert_text(whole, "aa-bB-");
}

TEST(a_tile_has_no_alias)
{
    phl_value tiles[2];
    phl_value alias;
    assert_ok(phl_value_tile(new_zeros(8), 2, 4, 2, 2, tiles, 2, NULL));
    assert_code(phl_value_alias(tiles[0], 0, 1, PHL_READ, &alias), -EINVAL);
}

TEST(parts_keep_the_value_alive)
{
    phl_value parts[2];
    assert_ok(phl_value_free(new_split(parts)));
    assert_ok(phl_value_free(parts[0]));
    assert_code(phl_finish(conn, PHL_FOREVER, NULL), PHL_DONE);
    new_text("over!!");
    assert_text(parts[1], "bb");
}

TEST(a_job_that_holds_the_whole_lends_its_parts_in_parallel)
{
    phl_value parts[2];
    phl_value whole = new_split(parts);
    phl_job *parent = PUPPET(WRITES(whole));
    phl_job *children[] = {CHILD_PUPPET(parent, WRITES(phl_held_part(0, 0))),
                           CHILD_PUPPET(parent, WRITES(phl_held_part(0, 1)))};
    phl_outcome beyond = SPAWN(parent, "nop", READS(phl_held_part(0, 2)));
    assert_null(phl_data(parent, 0));
    end_step(parent, phl_await(parent, beyond));
    assert_code(phl_peek(parent, beyond), PHL_ERROR);
    park(parent, phl_await_buffer(parent, 0));
    scribble(children[0], 0, "AA");
    scribble(children[1], 0, "BB");
    end_done(children[0]);
    end_done(children[1]);
    assert_string_equal(seen_by(parent, 0), "AA-BB-");

    assert_ok(phl_drop(parent, SPAWN(parent, "fails", WRITES(phl_held_part(0, 1)))));
    end_done(parent);
    assert_text(parts[0], "AA");
    assert_text(parts[1], "EDOM");
}

TEST(the_overwrite_of_a_child_permits_none_of_its_own_reads)
{
    phl_value parts[2];
    phl_job *parent = PUPPET(OVERWRITES(new_split(parts)));
    SPAWN(parent, "nop",
          PHL_ACCESS(phl_overwrite(phl_held_part(0, 0)), phl_read(phl_held_part(0, 1))));
    end_done(parent);
    assert_fails(outcome_of(parent), -EPERM);
}
