/* The order of epochs, and what rights and modifiers do with good and bad ones. */
#include "tests/system/remote.h"

TEST(readers_run_together_between_two_writers)
{
    phl_value x = new_text("old");
    phl_job *writer = PUPPET(WRITES(x));
    phl_job *readers[] = {PUPPET(READS(x)), PUPPET(READS(x)), PUPPET(READS(x))};
    phl_outcome next = RUN(put, TEXT("next"), OVERWRITES(x));
    phl_outcome last = RUN(look, READS(x));
    scribble(writer, 0, "new");
    for (size_t i = 0; i < LENGTH(readers); i++)
        assert_waiting(outcome_of(readers[i]));
    end_done(writer);
    for (size_t i = 0; i < LENGTH(readers); i++)
        assert_string_equal(seen_by(readers[i], 0), "new");
    for (size_t i = 0; i < LENGTH(readers); i++) {
        assert_waiting(next);
        assert_waiting(last);
        end_done(readers[i]);
        assert_done(outcome_of(readers[i]));
    }
    assert_result(last, "next");
}

TEST(a_job_that_waits_for_a_dependency_keeps_its_place)
{
    phl_value x = new_text("old");
    phl_outcome gate = new_gate();
    phl_outcome slow = RUN(look, READS(x), PHL_AFTER(gate));
    phl_outcome quick = RUN(look, READS(x));
    phl_outcome writer = RUN(put, TEXT("new"), WRITES(x));
    assert_result(quick, "old");
    assert_waiting(writer);
    open_gate(gate);
    assert_result(slow, "old");
    assert_text(x, "new");
}

/* What an access finds in each kind of value, and what a read finds afterwards. */
enum {
    GOOD,
    UNCONSTRUCTED,
    FAILED,
    CANCELED,
    KINDS
};
static const struct rule {
    uint32_t mode;
    const char *finds[KINDS];
    const char *leaves[KINDS];
} rules[] = {
#define UNCHANGED                                                                                  \
    {                                                                                              \
        "x", "ENODATA", "EDOM", "ECANCELED"                                                        \
    }
    {PHL_READ, UNCHANGED, UNCHANGED},
    {PHL_READ | PHL_MAYBE, {"x", NO_DATA, NO_DATA, NO_DATA}, UNCHANGED},
    {PHL_READ | PHL_OR_CANCEL, {"x", "ECANCELED", "ECANCELED", "ECANCELED"}, UNCHANGED},
    {PHL_READ | PHL_RECOVER, {"x", NO_DATA, "x", "x"}, UNCHANGED},
    {PHL_WRITE, {"x", NO_DATA, "EDOM", "ECANCELED"}, UNCHANGED},
    {PHL_WRITE | PHL_MAYBE, {"x", NO_DATA, NO_DATA, NO_DATA}, UNCHANGED},
    {PHL_WRITE | PHL_OR_CANCEL,
     {"x", NO_DATA, "ECANCELED", "ECANCELED"},
     {"x", "ENODATA", "ECANCELED", "ECANCELED"}},
    {PHL_WRITE | PHL_RECOVER, {"x", NO_DATA, "x", "x"}, {"x", "ENODATA", "x", "x"}},
};

static phl_value new_of_kind(int kind)
{
    if (kind == GOOD || kind == UNCONSTRUCTED)
        return kind == GOOD ? new_text("x") : new_blank();
    return kind == FAILED ? new_failed("x") : new_canceled("x");
}

static void check_rules(const char *(*access)(phl_value, uint32_t))
{
    for (const struct rule *rule = rules; rule < rules + LENGTH(rules); rule++) {
        for (int kind = 0; kind < KINDS; kind++) {
            phl_value value = new_of_kind(kind);
            const char *found = access(value, rule->mode);
            const char *left = text_in(value, PHL_READ);
            if (strcmp(found, rule->finds[kind]) != 0 || strcmp(left, rule->leaves[kind]) != 0)
                fail_msg("mode %u on kind %d found %s and left %s", rule->mode, kind, found, left);
        }
    }
}

static const char *access_as_job(phl_value value, uint32_t mode)
{
    return result_of(RUN(look, USES(value, mode)));
}

static const char *access_lazily(phl_value value, uint32_t mode)
{
    return result_of(RUN(claim, USES(value, mode | PHL_LAZY)));
}

TEST(the_mode_of_a_job_decides_what_it_finds_and_leaves)
{
    check_rules(access_as_job);
}

TEST(a_lazy_access_follows_the_same_rules_when_it_is_claimed)
{
    check_rules(access_lazily);
}

TEST(a_client_follows_the_same_rules)
{
    check_rules(text_in);
}

TEST(an_overwrite_runs_on_any_value_and_heals_it)
{
    for (int kind = 0; kind < KINDS; kind++) {
        phl_value value = new_of_kind(kind);
        assert_done(RUN(put, TEXT("new"), OVERWRITES(value)));
        assert_text(value, "new");
    }
}

TEST(an_overwrite_heals_only_if_it_touched_the_buffer_and_left_contents)
{
    phl_value x = new_failed("old");
    assert_done(RUN(nop, OVERWRITES(x)));
    assert_text(x, "EDOM");

    phl_job *job = PUPPET(OVERWRITES(x));
    scribble(job, 0, "new");
    end_done(job);
    assert_text(x, "new");

    phl_value empty = new_blank();
    RUN(fails, WRITES(empty));
    assert_result(RUN(look, OVERWRITES(empty)), NO_DATA);
    assert_text(empty, "EDOM");
}

TEST(an_overwrite_heals_only_if_it_ends_done)
{
    phl_value x = new_canceled("old");
    phl_job *job = PUPPET(OVERWRITES(x));
    scribble(job, 0, "new");
    end_failed(job);
    assert_text(x, "EDOM");
}

TEST(a_write_on_a_bad_epoch_passes_on_its_origin)
{
    phl_value x = new_text("x");
    phl_value y = new_text("y");
    phl_outcome sources[] = {RUN(fails, WRITES(x)), RUN(quits, WRITES(y))};
    RUN(ticket, WRITES(x));
    RUN(ticket, WRITES(y));
    assert_origin(RUN(nop, READS(x)), sources[0]);
    assert_origin(RUN(nop, READS(y)), sources[1]);
    assert_int_equal(tickets_drawn(), 0);
}

TEST(a_write_constructs_a_value)
{
    phl_value x = new_blank();
    assert_done(RUN(append, TEXT("made"), WRITES(x)));
    assert_text(x, "made");
}

TEST(a_maybe_without_data_cannot_resize_or_lend)
{
    phl_value x = new_failed("x");
    phl_job *job = PUPPET(USES(x, PHL_WRITE | PHL_MAYBE));
    assert_int_equal(phl_size(job, 0), 0);
    assert_true(phl_resize(job, 0, 1) < 0);
    SPAWN(job, "put", TEXT("y"), OVERWRITES(phl_held(0)));
    end_done(job);
    assert_fails(outcome_of(job), -EBADF);
    assert_remains(x, "x");
}

TEST(an_error_beats_a_cancel_and_the_first_declared_gives_the_origin)
{
    phl_value values[] = {new_text("a"), new_text("b"), new_text("c"), new_text("d")};
    phl_outcome second_error = RUN(fails, WRITES(values[2]));
    phl_outcome first_error = RUN(fails, WRITES(values[1]), PHL_AFTER(stop_of(second_error)));
    phl_outcome second_cancel = RUN(quits, WRITES(values[3]));
    phl_outcome first_cancel = RUN(quits, WRITES(values[0]), PHL_AFTER(stop_of(second_cancel)));
    assert_origin(
        RUN(nop, PHL_ACCESS(phl_read(values[0]), phl_read(values[1]), phl_read(values[2]))),
        first_error);
    assert_origin(RUN(nop, PHL_ACCESS(phl_read(values[0]), phl_read(values[3]))), first_cancel);
    assert_origin(
        RUN(nop, PHL_ACCESS(phl_use(values[1], PHL_READ | PHL_OR_CANCEL), phl_read(values[2]))),
        second_error);
}

TEST(a_writer_that_never_started_marks_its_epoch_and_leaves_the_bytes)
{
    phl_value x = new_text("x");
    phl_value y = new_text("y");
    phl_outcome canceled = RUN(put, TEXT("new"), OVERWRITES(x), PHL_AFTER(new_gate()));
    phl_cancel(canceled);
    RUN(put, TEXT("new"), OVERWRITES(y), PHL_AFTER(RUN(fails)));
    assert_origin(RUN(nop, READS(x)), canceled);
    assert_text(y, "EDOM");
    assert_remains(x, "x");
    assert_remains(y, "y");
}

TEST(a_writer_marks_its_epoch_with_its_own_error)
{
    phl_value x = new_failed("x");
    RUN(fails, NUMBER(ERANGE), USES(x, PHL_WRITE | PHL_RECOVER));
    assert_text(x, "ERANGE");
    RUN(quits, OVERWRITES(x));
    assert_text(x, "ECANCELED");
}

TEST(the_fate_of_a_reader_never_touches_the_value)
{
    phl_value x = new_text("x");
    RUN(fails, READS(x));
    RUN(quits, READS(x));
    phl_cancel(RUN(nop, READS(x), PHL_AFTER(new_gate())));
    assert_done(RUN(append, TEXT("y"), WRITES(x)));
    assert_text(x, "xy");
}

/* Lazy accesses */

TEST(a_lazy_job_starts_without_its_buffer_and_keeps_its_place)
{
    phl_value x = new_text("old");
    phl_job *writer = PUPPET(WRITES(x));
    phl_job *lazy = PUPPET(USES(x, PHL_READ | PHL_LAZY));
    phl_outcome next = RUN(put, TEXT("next"), WRITES(x));
    assert_null(phl_data(lazy, 0));
    park(lazy, phl_await_buffer(lazy, 0));
    scribble(writer, 0, "new");
    end_done(writer);
    assert_string_equal(seen_by(lazy, 0), "new");
    end_step(lazy, phl_await_buffer(lazy, 0));
    assert_string_equal(seen_by(lazy, 0), "new");
    assert_waiting(next);
}

TEST(a_lazy_buffer_has_no_data_until_it_is_claimed)
{
    assert_result(RUN(look, USES(new_text("x"), PHL_READ | PHL_LAZY)), NO_DATA);
}

TEST(a_buffer_is_the_same_epoch_however_late_and_often_it_is_awaited)
{
    phl_value x = new_text("old");
    phl_job *job = PUPPET(USES(x, PHL_READ | PHL_LAZY));
    phl_outcome later = RUN(put, TEXT("new"), OVERWRITES(x));
    assert_waiting(later);
    for (int round = 0; round < 3; round++) {
        end_step(job, phl_await_buffer(job, 0));
        assert_string_equal(seen_by(job, 0), "old");
        assert_waiting(later);
    }
    end_done(job);
    assert_text(x, "new");
}

TEST(a_read_never_waits_for_a_writer_that_enrolled_after_it)
{
    phl_value x = new_text("old");
    phl_outcome gate = new_gate();
    phl_outcome reader = RUN(look, READS(x), PHL_AFTER(gate));
    phl_outcome writer = RUN(put, TEXT("new"), WRITES(x), PHL_AFTER(new_gate()));
    open_gate(gate);
    assert_result(reader, "old");
    assert_pending(writer);
}

TEST(a_poll_tells_whether_the_turn_has_come_and_claims_nothing)
{
    phl_value x = new_text("x");
    phl_value y = new_text("y");
    phl_job *first = PUPPET(WRITES(x));
    phl_job *second = PUPPET(WRITES(y));
    phl_job *job =
        PUPPET(PHL_ACCESS(phl_use(x, PHL_READ | PHL_LAZY), phl_use(y, PHL_WRITE | PHL_LAZY)));
    assert_code(phl_poll_buffer(job, 0), 0);
    assert_code(phl_poll_buffer(job, 2), -EBADF);
    scribble(first, 0, "X");
    end_done(first);
    await_condition(phl_poll_buffer(job, 0) == 1);
    assert_null(phl_data(job, 0));
    end_step(job, phl_await_buffer(job, 0));
    assert_string_equal(seen_by(job, 0), "X");
    assert_code(phl_poll_buffer(job, 0), 1);

    /* A claim would fail the job. */
    assert_code(phl_poll_buffer(job, 1), 0);
    end_failed(second);
    await_condition(phl_poll_buffer(job, 1) == 1);
    assert_ok(phl_release(job, 1));
    assert_code(phl_poll_buffer(job, 1), -EBADF);
    assert_text(y, "EDOM");
    end_done(job);
    assert_done(outcome_of(job));
}

TEST(a_lazy_write_has_its_turn_once_the_job_has_released_its_read)
{
    phl_value x = new_text("x");
    phl_job *job = PUPPET(PHL_ACCESS(phl_read(x), phl_use(x, PHL_WRITE | PHL_LAZY)));
    assert_code(phl_poll_buffer(job, 1), 0);
    assert_ok(phl_release(job, 0));
    assert_code(phl_poll_buffer(job, 1), 1);
}

TEST(an_unclaimed_buffer_retires_in_its_turn)
{
    phl_value x = new_text("old");
    phl_job *writer = PUPPET(WRITES(x));
    phl_outcome lazy = RUN(nop, USES(x, PHL_WRITE | PHL_LAZY));
    phl_outcome next = RUN(look, READS(x));
    assert_done(lazy);
    assert_waiting(next);
    scribble(writer, 0, "new");
    end_done(writer);
    assert_result(next, "new");
}

TEST(an_unclaimed_buffer_neither_fails_the_job_nor_heals)
{
    phl_value x = new_failed("x");
    assert_done(RUN(nop, USES(x, PHL_READ | PHL_LAZY)));
    assert_done(RUN(nop, USES(x, PHL_WRITE | PHL_RECOVER | PHL_LAZY)));
    assert_text(x, "EDOM");
}

TEST(a_job_that_fails_marks_an_unclaimed_write)
{
    phl_value x = new_text("x");
    RUN(fails, USES(x, PHL_WRITE | PHL_LAZY));
    assert_text(x, "EDOM");
}

TEST(a_lazy_overwrite_heals_once_it_is_claimed)
{
    phl_value x = new_failed("old");
    phl_job *job = PUPPET(USES(x, PHL_OVERWRITE | PHL_LAZY));
    end_step(job, phl_await_buffer(job, 0));
    scribble(job, 0, "new");
    end_done(job);
    assert_text(x, "new");
}

TEST(a_job_may_read_and_then_write_lazily)
{
    phl_value x = new_text("old");
    phl_job *other = PUPPET(READS(x));
    phl_job *job = PUPPET(PHL_ACCESS(phl_read(x), phl_use(x, PHL_WRITE | PHL_LAZY)));
    assert_string_equal(seen_by(job, 0), "old");
    assert_ok(phl_release(job, 0));
    park(job, phl_await_buffer(job, 1));
    end_done(other);
    scribble(job, 1, "new");
    end_done(job);
    assert_text(x, "new");
}

TEST(claiming_the_write_before_releasing_the_read_is_a_deadlock)
{
    phl_value x = new_text("x");
    phl_job *job = PUPPET(PHL_ACCESS(phl_read(x), phl_use(x, PHL_WRITE | PHL_LAZY)));
    end_step(job, phl_await_buffer(job, 1));
    assert_fails(outcome_of(job), -EDEADLK);
}

TEST(accesses_that_would_wait_for_each_other_are_refused)
{
    enum {
        LAZY_WRITE = PHL_WRITE | PHL_LAZY
    };
    const uint32_t modes[][3] = {
        {PHL_READ, PHL_WRITE},    {PHL_WRITE, PHL_READ},
        {PHL_WRITE, PHL_WRITE},   {PHL_READ, PHL_OVERWRITE},
        {LAZY_WRITE, PHL_READ},   {PHL_WRITE, LAZY_WRITE},
        {LAZY_WRITE, LAZY_WRITE}, {PHL_READ, LAZY_WRITE, PHL_READ},
    };
    for (size_t i = 0; i < LENGTH(modes); i++) {
        phl_value x = new_text("x");
        const phl_access accesses[] = {phl_use(x, modes[i][0]), phl_use(x, modes[i][1]),
                                       phl_use(x, modes[i][2])};
        assert_fails(RUN(nop, PHL_ACCESS_AT(accesses, modes[i][2] ? 3 : 2)), -EDEADLK);
        assert_text(x, "EDEADLK");
    }
    phl_value x = new_text("x");
    assert_result(RUN(look, PHL_ACCESS(phl_read(x), phl_read(x), phl_read(x))), "x");
}
