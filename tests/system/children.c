/* Children, and their epochs inside those of their parent. */
#include "tests/system/remote.h"

#define FIRST phl_held(0)

TEST_WITH(a_parent_waits_for_children_without_blocking_its_worker, "--workers=1")
{
    assert_int_equal(number_of(RUN(fibonacci, NUMBER(15))), 610);
}

TEST_WITH(the_oldest_child_gets_a_turn_under_a_parent_that_keeps_spawning, "--workers=1")
{
    /* The worker's fair turn falls on the parent's step or on a child's, as it began. */
    for (int round = 0; round < 4; round++) {
        for (int i = 0; i < round; i++)
            assert_done(RUN(nop));
        assert_done(RUN(outrun));
    }
}

TEST(children_run_in_parallel)
{
    assert_int_equal(number_of(RUN(fibonacci, NUMBER(20))), 6765);
    phl_job *parent = PUPPET();
    phl_job *children[] = {CHILD_PUPPET(parent), CHILD_PUPPET(parent), CHILD_PUPPET(parent)};
    end_done(parent);
    for (size_t i = 0; i < LENGTH(children); i++)
        assert_int_equal(info_by_id(phl_job_id(children[i]))->parent, id_of(outcome_of(parent)));
}

TEST(a_parent_ends_after_its_children_however_it_ends)
{
    const char *results[] = {"mine", "ECANCELED", "EDOM"};
    for (size_t i = 0; i < LENGTH(results); i++) {
        phl_job *parent = PUPPET();
        phl_job *child = CHILD_PUPPET(parent);
        if (i == 2)
            end_failed(parent);
        else
            end_step(parent, i == 0 ? phl_return(parent, "mine", 4) : PHL_CANCELED);
        await_phase(outcome_of(parent), PHL_WAITING);
        assert_pending(outcome_of(parent));
        assert_false(phl_canceled(child));
        end_done(child);
        assert_result(outcome_of(parent), results[i]);
    }
}

TEST(the_first_child_in_spawn_order_that_fails_gives_the_parent_its_error)
{
    phl_job *parent = PUPPET();
    SPAWN(parent, "quits");
    phl_job *first = CHILD_PUPPET(parent);
    end_step(parent, phl_await(parent, SPAWN(parent, "nop", PHL_AFTER(SPAWN(parent, "fails")))));
    end_done(parent);
    phl_id id = phl_job_id(first);
    end_step(first, phl_fail(first, ERANGE, "spawned first, failed last"));
    const phl_error *error = error_of(outcome_of(parent));
    assert_code(error->code, -ERANGE);
    assert_int_equal(error->origin, id);
    assert_string_equal(error->kernel, "fixture.puppet");
}

TEST(a_parent_that_fails_keeps_its_own_error)
{
    phl_job *parent = PUPPET();
    SPAWN(parent, "fails", NUMBER(ERANGE));
    end_step(parent, phl_join(parent));
    end_failed(parent);
    assert_fails(outcome_of(parent), -EDOM);
}

TEST(a_child_that_was_looked_at_or_that_quits_does_not_fail_its_parent)
{
    phl_job *parent = PUPPET();
    phl_outcome child = SPAWN(parent, "fails");
    SPAWN(parent, "quits");
    end_step(parent, phl_await(parent, child));
    assert_code(phl_peek(parent, child), PHL_ERROR);
    assert_contains(phl_peek_message(parent, child), ON_PURPOSE);
    end_done(parent);
    assert_done(outcome_of(parent));
}

TEST(a_handle_that_was_dropped_is_stale)
{
    phl_job *parent = PUPPET();
    phl_outcome child = SPAWN(parent, "nop");
    assert_ok(phl_drop(parent, child));
    assert_code(phl_peek(parent, child), -ESTALE);
    assert_code(phl_drop(parent, child), -ESTALE);
}

TEST(a_child_without_an_outcome_fails_its_parent)
{
    phl_job *parent = PUPPET();
    assert_ok(phl_spawn(parent, PHL_JOB(phl_kernel_named(parent, "fails")), NULL));
    end_done(parent);
    assert_fails(outcome_of(parent), -EDOM);
}

TEST(join_waits_for_every_child)
{
    char result[8];
    phl_job *parent = PUPPET();
    end_step(parent, phl_join(parent));
    SPAWN(parent, "nop");
    phl_job *slow = CHILD_PUPPET(parent);
    assert_code(phl_peek(parent, outcome_of(slow)), PHL_PENDING);
    assert_code(phl_peek_result(parent, outcome_of(slow), result, sizeof result), -EAGAIN);
    park(parent, phl_join(parent));
    end_step(slow, phl_return(slow, "slow", 4));
    assert_code(phl_peek_result(parent, outcome_of(slow), result, sizeof result), 4);
}

TEST(a_child_starts_after_earlier_siblings)
{
    phl_job *parent = PUPPET();
    phl_job *first = CHILD_PUPPET(parent);
    phl_outcome second = SPAWN(parent, "nop", PHL_AFTER(outcome_of(first)));
    phl_job *third = CHILD_PUPPET(parent, PHL_AFTER(second), PHL_FLAGS(PHL_RUN_ANYWAY));
    end_step(parent, phl_join(parent));
    await_step(first);
    assert_false(is_active(third));
    end_step(first, PHL_CANCELED);
    assert_code(phl_peek(third, phl_dependency(third, 0)), PHL_CANCELED);
    end_done(third);
    assert_code(phl_peek(parent, second), PHL_CANCELED);
}

TEST(canceling_a_parent_cancels_its_descendants)
{
    phl_job *parent = PUPPET();
    phl_job *child = CHILD_PUPPET(parent);
    phl_outcome queued = SPAWN(parent, "ticket", PHL_AFTER(outcome_of(child)));
    end_step(parent, PHL_YIELD);
    phl_job *grandchild = CHILD_PUPPET(child);
    end_done(child);
    await_step(grandchild);
    assert_code(phl_cancel(outcome_of(parent)), PHL_AFTER_START);
    assert_true(phl_canceled(grandchild));
    assert_code(phl_peek(parent, queued), PHL_CANCELED);
    SPAWN(parent, "ticket");
    end_done(grandchild);
    end_done(parent);
    assert_done(stop_of(outcome_of(parent)));
    assert_int_equal(tickets_drawn(), 0);
}

TEST(a_parent_cancels_one_child_and_waits_until_it_has_stopped)
{
    phl_job *parent = PUPPET();
    phl_job *running = CHILD_PUPPET(parent);
    phl_outcome queued = SPAWN(parent, "ticket", PHL_AFTER(outcome_of(running)));
    phl_outcome ended = SPAWN(parent, "nop");
    end_step(parent, phl_await(parent, ended));
    await_step(running);
    assert_code(phl_cancel_child(parent, ended), PHL_AFTER_END);
    assert_code(phl_cancel_child(parent, queued), PHL_BEFORE_START);
    assert_code(phl_cancel_child(parent, outcome_of(running)), PHL_AFTER_START);
    assert_true(phl_canceled(running));
    park(parent, phl_await(parent, outcome_of(running)));
    end_done(running);
    end_done(parent);
    assert_done(outcome_of(parent));
}

TEST(a_client_cancels_a_child_by_its_id)
{
    phl_job *parent = PUPPET();
    phl_job *child = CHILD_PUPPET(parent);
    end_done(parent);
    assert_code(phl_cancel(outcome_by_id(phl_job_id(child))), PHL_AFTER_START);
    end_failed(child);
    assert_canceled(outcome_of(parent));
}

TEST(the_state_of_a_job_or_a_child_is_aligned_as_its_type_demands)
{
    static const char args[512];
    phl_job *parent = PUPPET();
    for (size_t size = 0; size < sizeof args; size += 48) {
        assert_int_equal(number_of(RUN(aligned, PHL_ARGS_AT(args, size))), 3);
        SPAWN(parent, "aligned", PHL_ARGS_AT(args, size));
    }
    end_done(parent);
    assert_done(outcome_of(parent));
}

TEST(a_child_inherits_the_priority_and_logs_to_its_oldest_ancestor)
{
    phl_job *parent = PUPPET(PHL_PRIORITY(PHL_PRIORITY_HIGH));
    phl_job *child = CHILD_PUPPET(parent, PHL_LABEL("the child"));
    end_done(parent);
    phl_job *grandchild = CHILD_PUPPET(child, PHL_PRIORITY(PHL_PRIORITY_LOW));
    const phl_job_info *info = info_by_id(phl_job_id(child));
    assert_code(info->priority, PHL_PRIORITY_HIGH);
    assert_string_equal(info->label, "the child");
    assert_int_equal(info->pid, info_of(outcome_of(parent))->pid);
    end_done(child);
    assert_code(info_by_id(phl_job_id(grandchild))->priority, PHL_PRIORITY_LOW);
    phl_log(grandchild, "from below");
    assert_string_equal(info_of(outcome_of(parent))->log, "from below\n");
}

/* The code of a child of the kernel `ticket`, which must not have run. */
static int refusal_of_child(phl_job *parent, phl_job_spec spec)
{
    char result[PHL_RESULT_MAX];
    spec.kernel = phl_kernel_named(parent, "ticket");
    phl_outcome child = spawn(parent, &spec);
    end_step(parent, phl_await(parent, child));
    return phl_peek_result(parent, child, result, sizeof result);
}

#define assert_child_refused(parent, code, ...)                                                    \
    assert_code(refusal_of_child(parent, *PHL_JOB({0}, __VA_ARGS__)), code)

TEST(a_child_that_is_refused_fails_like_any_job)
{
    phl_value x = new_text("x");
    phl_job *parent = PUPPET(PHL_ACCESS(phl_read(x), phl_write(new_text("y")),
                                        phl_use(new_text("z"), PHL_WRITE | PHL_LAZY)));
    assert_child_refused(parent, -EPERM, WRITES(FIRST));
    assert_child_refused(parent, -EPERM, OVERWRITES(FIRST));
    assert_child_refused(parent, -EBADF, READS(phl_held(3)));
    assert_child_refused(parent, -EINVAL, PHL_FLAGS(PHL_DETACHED));
    assert_child_refused(parent, -ENOENT, PHL_EXECUTOR("elsewhere"));
    assert_child_refused(parent, -ESTALE, PHL_AFTER((phl_outcome){12345}));
    assert_child_refused(parent, -EDEADLK,
                         PHL_ACCESS(phl_write(phl_held(1)), phl_read(phl_held(1))));
    assert_child_refused(parent, -EBADF, READS(phl_held(2)));
    assert_ok(phl_release(parent, 0));
    assert_child_refused(parent, -EBADF, READS(FIRST));
    end_done(parent);
    assert_done(outcome_of(parent));
    assert_text(x, "x");
}

TEST(the_handles_of_a_client_name_nothing_for_a_child)
{
    phl_value other = new_text("other");
    phl_outcome gate = new_gate();
    phl_job *parent = PUPPET(WRITES(new_text("held")));
    assert_child_refused(parent, -EBADF, WRITES(other));
    assert_child_refused(parent, -ESTALE, PHL_AFTER(gate));
    assert_child_refused(parent, -ESTALE, PHL_AFTER(outcome_of(parent)));
    assert_string_equal(seen_by(parent, 0), "held");
    assert_text(other, "other");
}

TEST(a_child_of_an_unknown_kernel_fails_its_parent)
{
    phl_job *parent = PUPPET();
    assert_int_equal(phl_kernel_named(parent, "unknown").bits, 0);
    phl_spawn(parent, PHL_JOB(phl_kernel_named(parent, "unknown")), NULL);
    end_done(parent);
    assert_code(phl_wait(outcome_of(parent), PHL_FOREVER), PHL_ERROR);
}

TEST(a_spawn_that_makes_no_child_fails_the_job_when_it_ends)
{
    phl_job *parent = PUPPET();
    const phl_job_spec sizeless = {.kernel = phl_kernel_named(parent, "nop")};
    assert_code(phl_spawn(parent, &sizeless, NULL), -EINVAL);
    end_done(parent);
    assert_fails(outcome_of(parent), -EINVAL);
}

TEST(waiting_for_a_stale_handle_fails_the_job)
{
    phl_job *parent = PUPPET();
    phl_outcome child = SPAWN(parent, "nop");
    assert_ok(phl_drop(parent, child));
    SPAWN(parent, "nop");
    end_step(parent, phl_await(parent, child));
    assert_fails(outcome_of(parent), -ESTALE);
}

/* Nested epochs */

TEST(children_enroll_inside_the_epoch_of_their_parent_in_spawn_order)
{
    phl_value x = new_text("");
    phl_job *parent = PUPPET(WRITES(x));
    RUN(append, TEXT(" next"), WRITES(x));
    phl_job *first = CHILD_PUPPET(parent, WRITES(FIRST));
    phl_outcome reader = SPAWN(parent, "look", READS(FIRST));
    SPAWN(parent, "append", TEXT(" second"), WRITES(FIRST));
    assert_null(phl_data(parent, 0));
    assert_code(phl_resize(parent, 0, 1), -EBADF);
    park(parent, phl_await_buffer(parent, 0));
    SPAWN(first, "append", TEXT("deep"), WRITES(FIRST));
    end_done(first);

    char seen[PHL_RESULT_MAX] = "";
    assert_string_equal(seen_by(parent, 0), "deep second");
    scribble(parent, 0, "DEEP");
    end_step(parent, phl_await(parent, reader));
    assert_code(phl_peek_result(parent, reader, seen, sizeof seen), 4);
    assert_string_equal(seen, "deep");
    end_done(parent);
    assert_text(x, "DEEP second next");
}

TEST(a_parent_that_reads_keeps_its_buffer_beside_its_children)
{
    phl_value x = new_text("x");
    phl_job *parent = PUPPET(READS(x));
    phl_outcome writer = RUN(nop, WRITES(x));
    phl_job *children[] = {CHILD_PUPPET(parent, READS(FIRST)), CHILD_PUPPET(parent, READS(FIRST))};
    assert_string_equal(seen_by(parent, 0), "x");
    end_done(parent);
    assert_string_equal(seen_by(children[0], 0), "x");
    assert_string_equal(seen_by(children[1], 0), "x");
    end_done(children[0]);
    assert_waiting(writer);
    end_done(children[1]);
    assert_done(writer);
}

TEST(a_parent_that_writes_gives_up_its_buffer_also_to_a_reader)
{
    phl_job *parent = PUPPET(WRITES(new_text("x")));
    phl_job *child = CHILD_PUPPET(parent, READS(FIRST));
    assert_null(phl_data(parent, 0));
    park(parent, phl_await_buffer(parent, 0));
    end_done(child);
    assert_string_equal(seen_by(parent, 0), "x");
}

/* Starts a parent whose child fails as a writer, and excuses that child. */
static phl_job *after_a_failed_child(phl_value value, uint32_t mode)
{
    phl_job *parent = PUPPET(USES(value, mode));
    phl_outcome child = SPAWN(parent, "fails", WRITES(FIRST));
    end_step(parent, phl_await(parent, child));
    assert_code(phl_peek(parent, child), PHL_ERROR);
    return parent;
}

TEST(the_mode_of_the_parent_judges_the_epoch_that_its_children_left)
{
    phl_job *plain = after_a_failed_child(new_text("x"), PHL_WRITE);
    end_step(plain, phl_await_buffer(plain, 0));
    assert_fails(outcome_of(plain), -EDOM);
    assert_true(ends_without_step(plain));

    phl_value x = new_text("x");
    phl_job *healer = after_a_failed_child(x, PHL_WRITE | PHL_RECOVER);
    end_step(healer, phl_await_buffer(healer, 0));
    assert_string_equal(seen_by(healer, 0), "x");
    end_done(healer);
    assert_text(x, "x");
}

TEST(a_buffer_that_is_not_taken_back_stays_as_the_children_left_it)
{
    phl_value x = new_text("x");
    phl_job *parent = after_a_failed_child(x, PHL_WRITE | PHL_RECOVER);
    end_done(parent);
    assert_done(outcome_of(parent));
    assert_text(x, "EDOM");
}

TEST(a_parent_that_fails_marks_a_buffer_that_it_lent)
{
    phl_value x = new_text("x");
    phl_job *parent = PUPPET(WRITES(x));
    SPAWN(parent, "append", TEXT("y"), WRITES(FIRST));
    end_failed(parent);
    assert_text(x, "EDOM");
    assert_remains(x, "xy");
}

TEST(a_buffer_is_healed_as_it_is_lent)
{
    phl_value x = new_failed("x");
    phl_job *parent = PUPPET(USES(x, PHL_WRITE | PHL_RECOVER));
    SPAWN(parent, "append", TEXT("y"), WRITES(FIRST));
    end_done(parent);
    assert_text(x, "xy");
}

TEST(an_overwrite_lends_reads_only_of_what_was_overwritten)
{
    phl_value x = new_failed("old");
    phl_job *parent = PUPPET(OVERWRITES(x));
    assert_child_refused(parent, -EPERM, READS(FIRST));
    assert_child_refused(parent, -EPERM, WRITES(FIRST));
    SPAWN(parent, "put", TEXT("new"), OVERWRITES(FIRST));
    SPAWN(parent, "append", TEXT("er"), WRITES(FIRST));
    end_done(parent);
    assert_done(outcome_of(parent));
    assert_text(x, "newer");
}

TEST(releasing_a_lent_buffer_ends_the_access_behind_the_children)
{
    phl_value x = new_text("old");
    phl_job *parent = PUPPET(WRITES(x));
    phl_outcome reader = RUN(look, READS(x));
    phl_job *child = CHILD_PUPPET(parent, WRITES(FIRST));
    assert_ok(phl_release(parent, 0));
    end_step(parent, PHL_YIELD);
    scribble(child, 0, "new");
    assert_waiting(reader);
    end_done(child);
    assert_result(reader, "new");
    assert_pending(outcome_of(parent));
}

TEST(a_kernel_creates_values_for_itself_and_its_children)
{
    phl_value x = new_blank();
    phl_job *parent = PUPPET(OVERWRITES(x));
    assert_code(phl_create(parent), 1);
    assert_code(phl_create(parent), 2);
    assert_int_equal(phl_buffer_count(parent), 3);
    assert_null(phl_data(parent, 1));
    assert_ok(phl_resize(parent, 2, 100));
    assert_int_equal(status()->values, 3);
    assert_ok(phl_release(parent, 2));
    assert_int_equal(status()->values, 2);

    SPAWN(parent, "put", TEXT("made"), WRITES(phl_held(1)));
    end_step(parent, phl_await_buffer(parent, 1));
    assert_ok(phl_take(parent, 1, 0));
    end_done(parent);
    assert_text(x, "made");
    await_condition(status()->values == 1);
}
