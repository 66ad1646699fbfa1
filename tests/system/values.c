/* Making, getting, setting, copying and assigning values, and the store that holds them. */
#include "tests/system/remote.h"

static unsigned char *pattern(size_t size, unsigned seed)
{
    unsigned char *bytes = scratch_memory(size + 1);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (unsigned char)(seed + i % 251);
    return bytes;
}

static bool holds(phl_value value, const void *expected, size_t size)
{
    void *actual = scratch_memory(size + 1);
    assert_ok(phl_value_get(value, actual, size));
    return memcmp(actual, expected, size) == 0;
}

TEST(values_are_made_got_and_set_at_any_size)
{
    const size_t sizes[] = {0, 1, 64, 4097, 100000, 3 << 20};
    phl_value reused = new_blank();
    for (size_t i = 0; i < LENGTH(sizes); i++) {
        phl_value made;
        const unsigned char *bytes = pattern(sizes[i], i);
        assert_ok(phl_value_from(conn, bytes, sizes[i], &made));
        assert_true(holds(made, bytes, sizes[i]));
        assert_ok(phl_value_set(reused, bytes, sizes[i]));
        assert_true(holds(reused, bytes, sizes[i]));
    }
}

TEST(a_value_may_be_larger_than_a_frame)
{
    const size_t size = 33 << 20;
    phl_value x;
    char *bytes = memset(scratch_memory(size), 'x', size);
    assert_ok(phl_value_from(conn, bytes, size, &x));
    assert_true(holds(x, bytes, size));
    bytes[size - 1] = 'y';
    assert_ok(phl_value_set(x, bytes, size));
    assert_true(holds(copy_of(x), bytes, size));
}

TEST(an_empty_value_is_constructed)
{
    assert_result(RUN(look, READS(new_zeros(0))), "");
    assert_text(new_zeros(0), "");
}

TEST(new_memory_reads_as_zeros_also_when_it_was_used_before)
{
    const size_t sizes[] = {8, 3000, 100000, 3 << 20};
    for (size_t i = 0; i < LENGTH(sizes); i++) {
        phl_value dirty;
        assert_ok(phl_value_from(conn, pattern(sizes[i], 1), sizes[i], &dirty));
        assert_ok(phl_value_free(dirty));
        assert_true(holds(new_zeros(sizes[i]), scratch_memory(sizes[i]), sizes[i]));
    }
}

TEST(getting_says_why_there_are_no_bytes)
{
    char bytes[4];
    assert_code(phl_value_get(new_blank(), bytes, 1), -ENODATA);
    assert_code(phl_value_get(new_canceled("x"), bytes, 1), -ECANCELED);
    assert_code(phl_value_get(new_failed("x"), bytes, 1), -EDOM);
    assert_contains(phl_last_error(), ON_PURPOSE);
    assert_code(phl_value_get(new_text("xy"), bytes, 1), -EMSGSIZE);
    assert_code(phl_value_get(new_text("xy"), bytes, 3), -EMSGSIZE);
}

TEST(setting_is_an_overwrite_in_its_turn)
{
    phl_value x = new_text("old");
    phl_outcome reader = RUN(look, READS(x), PHL_AFTER(RUN(fibonacci, NUMBER(18))));
    RUN(fails, WRITES(x));
    assert_ok(phl_value_set(x, "longer", 6));
    RUN(append, TEXT("!"), WRITES(x), PHL_AFTER(RUN(fibonacci, NUMBER(18))));
    assert_true(holds(x, "longer!", 7));
    assert_result(reader, "old");
}

TEST(jobs_keep_a_value_alive_and_then_it_is_freed)
{
    phl_value x = new_text("kept");
    phl_outcome gate = new_gate();
    phl_outcome job = RUN(look, READS(x), PHL_AFTER(gate));
    assert_ok(phl_value_free(x));
    assert_int_equal(status()->values, 1);
    open_gate(gate);
    assert_result(job, "kept");
    await_condition(status()->values == 0 && status()->store_bytes == 0);
}

TEST(a_type_tag_has_a_limit)
{
    phl_value value;
    char *type = memset(scratch_memory(PHL_NAME_MAX + 2), 't', PHL_NAME_MAX);
    new_tagged(NULL, type, "x");
    type[PHL_NAME_MAX] = 't';
    const phl_value_spec spec = {.size = sizeof spec, .type = type};
    assert_code(phl_value_create(conn, &spec, &value), -E2BIG);
}

/* Copies and assignment */

TEST(a_copy_is_taken_in_its_turn_and_has_its_own_timeline)
{
    phl_value copy;
    phl_outcome copied;
    phl_value source = new_text("a");
    phl_outcome gate = new_gate();
    RUN(append, TEXT("b"), WRITES(source), PHL_AFTER(gate));
    assert_ok(phl_value_copy(source, &copy, &copied));
    RUN(append, TEXT("s"), WRITES(source), PHL_AFTER(new_gate()));
    RUN(append, TEXT("c"), WRITES(copy));
    assert_waiting(copied);
    assert_string_equal(info_of(copied)->kernel, "builtin.copy");
    open_gate(gate);
    assert_done(copied);
    assert_text(copy, "abc");
}

TEST(a_copy_fails_like_a_job)
{
    phl_value copy = copy_of(new_blank());
    assert_code(phl_finish(conn, PHL_FOREVER, NULL), PHL_ERROR);
    assert_text(copy, "ENODATA");
    assert_text(copy_of(new_failed("x")), "EDOM");
    assert_text(copy_of(new_canceled("x")), "ECANCELED");
}

TEST(a_copy_has_the_type_of_its_source)
{
    const struct declared_args args = {.word = "typed"};
    phl_value copy = copy_of(new_tagged(NULL, "text", "x"));
    assert_done(RUN(declared, PHL_ARGS(args), PHL_ACCESS(phl_read(copy), phl_write(new_blank()))));
}

TEST(assigning_moves_a_plain_handle_and_leaves_jobs_and_aliases_behind)
{
    phl_value target = new_text("old");
    phl_value alias = new_alias(target, 0, 3, PHL_READ);
    phl_value source = new_text("fresh");
    phl_job *enrolled = PUPPET(WRITES(target));
    assert_ok(phl_value_assign(target, source, NULL));
    assert_text(target, "fresh");
    assert_string_equal(seen_by(enrolled, 0), "old");
    scribble(enrolled, 0, "OLD");
    end_done(enrolled);
    RUN(append, TEXT("er"), WRITES(target));
    assert_text(alias, "OLD");
    assert_text(target, "fresher");
    assert_text(source, "fresh");
}

TEST(assigning_writes_through_to_a_value_that_was_ever_named_or_published)
{
    phl_value targets[] = {new_tagged(NAME, NULL, "old"), new_text("old")};
    assert_ok(phl_publish(targets[1], OTHER_NAME, NULL));
    assert_code(phl_finish(conn, PHL_FOREVER, NULL), PHL_DONE);
    phl_value others[] = {value_named(NAME), value_named(OTHER_NAME)};
    assert_ok(phl_value_unlink(conn, NAME));
    assert_ok(phl_value_unlink(conn, OTHER_NAME));
    for (size_t i = 0; i < LENGTH(targets); i++) {
        phl_outcome before = RUN(look, READS(targets[i]), PHL_AFTER(RUN(fibonacci, NUMBER(15))));
        assert_ok(assign(targets[i], new_text("through")));
        assert_result(before, "old");
        assert_text(others[i], "through");
    }
}

TEST(assigning_a_value_to_itself_keeps_it)
{
    phl_value x = new_text("x");
    assert_ok(assign(x, x));
    assert_text(x, "x");
}

TEST(assigning_passes_on_a_failure_and_refuses_another_type)
{
    phl_value target = new_text("x");
    assert_code(assign(target, new_failed("y")), -EDOM);
    assert_text(target, "EDOM");
    assert_ok(assign(target, new_text("healed")));
    assert_text(target, "healed");
    assert_code(assign(new_tagged(NULL, "text", "x"), new_tagged(NULL, "image", "y")), -EPROTOTYPE);
}

TEST(assigning_never_changes_the_type_of_a_handle)
{
    const struct declared_args args = {.word = "typed"};
    phl_value x = new_tagged(NULL, "text", "x");
    assert_ok(assign(x, new_text("untagged")));
    assert_done(RUN(declared, PHL_ARGS(args), PHL_ACCESS(phl_read(x), phl_write(new_blank()))));
}

/* A full store */

enum {
    STORE_SIZE = 16 << 20
};

TEST_WITH(a_full_store_is_an_error_and_has_room_again_afterwards, "--limit=store=16M")
{
    phl_value values[17];
    size_t count = 0;
    int error = 0;
    const unsigned char *bytes = pattern(1 << 20, 0);
    assert_int_equal(status()->store_capacity, STORE_SIZE);
    while (count < LENGTH(values) &&
           !(error = phl_value_from(conn, bytes, 1 << 20, &values[count])))
        count++;
    assert_code(error, -ENOSPC);
    assert_contains(phl_last_error(), "store");
    assert_in_range(count, 12, 16);
    while (count) {
        assert_true(holds(values[--count], bytes, 1 << 20));
        assert_ok(phl_value_free(values[count]));
    }
    assert_ok(phl_value_from(conn, NULL, STORE_SIZE / 4 * 3, &values[0]));
}

TEST_WITH(whatever_does_not_fit_leaves_the_bytes_as_they_were, "--limit=store=16M")
{
    const size_t sizes[] = {STORE_SIZE + 1, SIZE_MAX / 2, SIZE_MAX};
    phl_value value;
    void *data;
    phl_value x = new_text("x");
    phl_job *job = PUPPET(WRITES(new_text("y")));
    phl_buffer buffer = hold(x, PHL_WRITE, NULL);
    for (size_t i = 0; i < LENGTH(sizes); i++) {
        assert_code(phl_value_from(conn, NULL, sizes[i], &value), -ENOSPC);
        assert_code(phl_resize(job, 0, sizes[i]), -ENOSPC);
        assert_code(phl_buffer_resize(buffer, sizes[i], &data), -ENOSPC);
    }
    assert_string_equal(seen_by(job, 0), "y");
    assert_ok(phl_buffer_release(buffer));
    assert_text(x, "x");
}

TEST_WITH(a_set_or_copy_that_does_not_fit_is_never_read_as_a_success, "--limit=store=16M")
{
    phl_value x = new_text("x");
    phl_value large = new_zeros(STORE_SIZE / 8 * 5);
    assert_text(copy_of(large), "ENOSPC");
    assert_code(phl_value_set(x, scratch_memory(STORE_SIZE), STORE_SIZE), -ENOSPC);
    assert_text(x, "ENOSPC");
}
