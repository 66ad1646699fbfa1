/* Byte ranges of a value on that value's own queue. */
#include "tests/system/remote.h"

TEST(an_alias_shares_the_storage_of_its_parent)
{
    phl_value parent = new_text("0123456789");
    phl_value outer = new_alias(parent, 2, 6, PHL_WRITE);
    phl_value inner = new_alias(outer, 1, 2, PHL_WRITE);
    RUN(put, TEXT("ab"), WRITES(inner));
    assert_text(outer, "2ab567");
    assert_result(RUN(look, READS(inner)), "ab");
    assert_ok(phl_value_set(outer, "ABCDEF", 6));
    assert_text(parent, "01ABCDEF89");
    assert_text(new_alias(parent, 10, 0, PHL_READ), "");
}

TEST(aliases_of_disjoint_ranges_share_one_queue)
{
    phl_value parent = new_text("0123");
    phl_job *left = await_step(PUPPET(WRITES(new_alias(parent, 0, 2, PHL_WRITE))));
    phl_outcome right = RUN(look, READS(new_alias(parent, 2, 2, PHL_READ)));
    assert_waiting(right);
    end_failed(left);
    assert_fails(right, -EDOM);
    assert_text(parent, "EDOM");
}

TEST(a_job_cannot_write_two_aliases_of_one_queue)
{
    phl_value parent = new_text("0123");
    phl_value left = new_alias(parent, 0, 2, PHL_WRITE);
    phl_value right = new_alias(parent, 2, 2, PHL_WRITE);
    assert_result(RUN(look, PHL_ACCESS(phl_read(right), phl_read(left), phl_read(parent))), "23");
    assert_fails(RUN(nop, PHL_ACCESS(phl_write(left), phl_write(right))), -EDEADLK);
    assert_fails(RUN(nop, PHL_ACCESS(phl_read(left), phl_overwrite(parent))), -EDEADLK);
}

TEST(a_job_may_read_an_alias_and_then_write_its_parent_lazily)
{
    phl_value parent = new_text("0123");
    const phl_access accesses[] = {phl_read(new_alias(parent, 2, 2, PHL_READ)),
                                   phl_use(parent, PHL_WRITE | PHL_LAZY)};
    phl_job *job = PUPPET(PHL_ACCESS_AT(accesses, 2));
    assert_string_equal(seen_by(job, 0), "23");
    assert_ok(phl_release(job, 0));
    end_step(job, phl_await_buffer(job, 1));
    scribble(job, 1, "ab");
    end_done(job);
    assert_text(parent, "ab23");

    job = PUPPET(PHL_ACCESS_AT(accesses, 2));
    end_step(job, phl_await_buffer(job, 1));
    assert_fails(outcome_of(job), -EDEADLK);
}

TEST(nothing_writes_through_a_read_only_alias)
{
    phl_value widened;
    phl_value parent = new_text("xy");
    phl_value alias = new_alias(parent, 0, 2, PHL_READ);
    assert_fails(RUN(nop, WRITES(alias)), -EPERM);
    assert_fails(RUN(nop, OVERWRITES(alias)), -EPERM);
    assert_fails(RUN(nop, WRITES(copy_of(alias))), -EPERM);
    assert_string_equal(text_in(alias, PHL_WRITE), "EPERM");
    assert_code(phl_value_set(alias, "ab", 2), -EPERM);
    assert_code(assign(alias, new_text("ab")), -EPERM);
    assert_code(phl_value_alias(alias, 0, 1, PHL_WRITE, &widened), -EPERM);
    assert_code(phl_value_alias(parent, 0, 1, PHL_OVERWRITE, &widened), -EINVAL);
    assert_text(parent, "xy");
}

TEST(an_alias_and_its_copy_keep_the_parent_alive)
{
    phl_value parent = new_text("0123");
    phl_value alias = new_alias(parent, 1, 2, PHL_WRITE);
    phl_value copy = copy_of(alias);
    RUN(put, TEXT("ab"), WRITES(copy));
    assert_text(parent, "0ab3");
    assert_ok(phl_value_free(parent));
    assert_ok(phl_value_free(alias));
    new_text("over");
    assert_text(copy, "ab");
}

TEST(assigning_to_an_alias_writes_through_at_its_size)
{
    phl_value parent = new_text("0123");
    phl_value alias = new_alias(parent, 1, 2, PHL_WRITE);
    assert_ok(assign(alias, new_text("ab")));
    assert_text(parent, "0ab3");
    assert_code(assign(alias, new_text("abc")), -ERANGE);
    assert_remains(parent, "0ab3");
}

TEST(an_alias_is_never_resized_or_taken)
{
    void *data;
    phl_value parent = new_text("0123");
    phl_value alias = new_alias(parent, 0, 4, PHL_WRITE);
    phl_job *job = PUPPET(PHL_ACCESS(phl_write(alias), phl_write(new_text("abcd"))));
    assert_ok(phl_resize(job, 0, 4));
    assert_code(phl_resize(job, 0, 3), -EPERM);
    assert_code(phl_take(job, 0, 1), -EPERM);
    assert_code(phl_take(job, 1, 0), -EPERM);
    end_done(job);
    phl_buffer buffer = hold(alias, PHL_WRITE, NULL);
    assert_code(phl_buffer_resize(buffer, 5, &data), -EPERM);
    assert_ok(phl_buffer_release(buffer));
    assert_code(phl_value_set(alias, "abc", 3), -ERANGE);
    assert_remains(parent, "0123");
}

TEST(an_alias_never_heals)
{
    phl_value parent = new_failed("0123");
    phl_value alias = new_alias(parent, 0, 4, PHL_WRITE);
    assert_done(RUN(put, TEXT("abcd"), OVERWRITES(alias)));
    assert_done(RUN(put, TEXT("ABCD"), USES(alias, PHL_WRITE | PHL_RECOVER)));
    assert_text(parent, "EDOM");
    assert_remains(parent, "ABCD");
}

TEST(the_range_is_checked_when_the_buffer_is_granted)
{
    phl_value parent = new_blank();
    phl_value alias = new_alias(parent, 2, 2, PHL_READ);
    phl_outcome gate = new_gate();
    RUN(nop, WRITES(parent), PHL_AFTER(gate));
    phl_outcome unconstructed = RUN(look, READS(alias));
    RUN(put, TEXT("012"), WRITES(parent));
    phl_outcome too_short = RUN(look, READS(alias));
    RUN(append, TEXT("3"), WRITES(parent));
    phl_outcome fits = RUN(look, READS(alias));
    open_gate(gate);
    assert_fails(unconstructed, -ENODATA);
    assert_fails(too_short, -ERANGE);
    assert_result(fits, "23");
}

static const char *access_past_the_end(phl_value parent, uint32_t mode)
{
    return result_of(RUN(look, USES(new_alias(parent, 1, 1, PHL_WRITE), mode)));
}

TEST(maybe_and_or_cancel_apply_to_a_bad_range_and_recover_does_not)
{
    for (uint32_t right = PHL_READ; right <= PHL_OVERWRITE; right++) {
        assert_string_equal(access_past_the_end(new_text("x"), right), "ERANGE");
        assert_string_equal(access_past_the_end(new_blank(), right), "ENODATA");
        assert_string_equal(access_past_the_end(new_text("x"), right | PHL_MAYBE), NO_DATA);
        assert_string_equal(access_past_the_end(new_blank(), right | PHL_OR_CANCEL), "ECANCELED");
        assert_string_equal(access_past_the_end(new_text("x"), right | PHL_RECOVER), "ERANGE");
        assert_string_equal(access_past_the_end(new_blank(), right | PHL_RECOVER), "ENODATA");
    }
    assert_string_equal(access_past_the_end(new_failed("x"), PHL_READ), "EDOM");
}

/* Returns whether the call refuses the alias, or else its buffer is denied. */
static bool is_out_of_reach(phl_value parent, size_t offset, size_t size)
{
    phl_value alias;
    return phl_value_alias(parent, offset, size, PHL_READ, &alias) < 0 ||
           strcmp(text_in(alias, PHL_READ), "ERANGE") == 0;
}

TEST(no_alias_reaches_outside_its_parent)
{
    phl_value parent = new_text("0123456789");
    phl_value alias = new_alias(parent, 2, 4, PHL_READ);
    assert_true(is_out_of_reach(alias, 2, 3));
    assert_true(is_out_of_reach(alias, SIZE_MAX - 1, 1));
    assert_true(is_out_of_reach(parent, SIZE_MAX, 2));
    assert_true(is_out_of_reach(parent, 2, SIZE_MAX));
}

TEST(an_alias_has_the_type_of_its_parent)
{
    const struct declared_args args = {.word = "typed"};
    phl_value alias = new_alias(new_tagged(NULL, "text", "xy"), 1, 1, PHL_READ);
    assert_done(RUN(declared, PHL_ARGS(args), PHL_ACCESS(phl_read(alias), phl_write(new_blank()))));
}

TEST(a_child_gets_the_range_that_its_parent_holds)
{
    phl_value whole = new_text("0123");
    phl_job *parent = PUPPET(WRITES(new_alias(whole, 1, 2, PHL_WRITE)));
    SPAWN(parent, "put", TEXT("ab"), WRITES(phl_held(0)));
    end_done(parent);
    assert_text(whole, "0ab3");
}
