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
    spec.kernel = phl_kernel_named(parent, "ticket");
    return await_result(parent, spawn(parent, &spec));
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

TEST(freeing_a_handle_excuses_nothing)
{
    phl_job *parent = PUPPET();
    phl_outcome seen = SPAWN(parent, "fails", NUMBER(ENOLINK));
    end_step(parent, phl_await(parent, seen));
    assert_code(phl_peek(parent, seen), PHL_ERROR);
    assert_ok(phl_free_handle(parent, seen));
    phl_outcome unseen = SPAWN(parent, "fails");
    end_step(parent, phl_await(parent, unseen));
    assert_code(phl_poll_outcome(parent, unseen), PHL_ERROR);
    assert_ok(phl_free_handle(parent, unseen));
    assert_code(phl_poll_outcome(parent, unseen), -ESTALE);
    assert_code(phl_peek(parent, unseen), -ESTALE);
    assert_code(phl_free_handle(parent, unseen), -ESTALE);
    /* So many that the parent lets go of those which have ended. */
    for (int i = 0; i < 100; i++)
        assert_ok(phl_free_handle(parent, SPAWN(parent, "nop")));
    end_done(parent);
    assert_fails(outcome_of(parent), -EDOM);
}

/* Origins */

TEST(a_parent_sees_where_an_error_began_and_passes_it_on)
{
    const char *kernel;
    phl_job *parent = PUPPET();
    phl_job *child = CHILD_PUPPET(parent);
    phl_id id = phl_job_id(child);
    phl_outcome follower = SPAWN(parent, "nop", PHL_AFTER(outcome_of(child)));
    assert_int_equal(phl_peek_origin(parent, follower, &kernel), 0);
    assert_string_equal(kernel, "");
    assert_ok(phl_drop(parent, outcome_of(child)));
    assert_int_equal(phl_peek_origin(parent, outcome_of(child), NULL), 0);
    end_failed(child);
    end_step(parent, phl_await(parent, follower));
    assert_int_equal(phl_peek_origin(parent, follower, &kernel), id);
    assert_string_equal(kernel, "fixture.puppet");

    end_step(parent, phl_fail_as(parent, follower));
    const phl_error *error = error_of(outcome_of(parent));
    assert_code(error->code, -EDOM);
    assert_int_equal(error->origin, id);
    assert_string_equal(error->message, ON_PURPOSE);
    assert_int_equal(info_by_id(id)->parent, id_of(outcome_of(parent)));
}

TEST(looking_at_the_origin_excuses_a_child)
{
    phl_job *parent = PUPPET();
    phl_outcome child = SPAWN(parent, "fails");
    end_step(parent, phl_await(parent, child));
    assert_int_not_equal(phl_peek_origin(parent, child, NULL), 0);
    end_done(parent);
    assert_done(outcome_of(parent));
}

TEST(a_job_passes_on_a_cancel_or_the_error_of_a_dependency_but_no_success)
{
    phl_job *job = PUPPET();
    phl_outcome child = SPAWN(job, "quits");
    end_step(job, phl_await(job, child));
    end_step(job, phl_fail_as(job, child));
    assert_canceled(outcome_of(job));
    assert_string_equal(error_of(outcome_of(job))->kernel, "fixture.quits");

    phl_outcome failed = RUN(fails);
    job = PUPPET(PHL_AFTER(failed), PHL_FLAGS(PHL_RUN_ANYWAY));
    end_step(job, phl_fail_as(job, phl_dependency(job, 0)));
    assert_origin(outcome_of(job), failed);

    job = PUPPET(PHL_AFTER(RUN(nop)));
    end_step(job, phl_fail_as(job, phl_dependency(job, 0)));
    assert_fails(outcome_of(job), -EINVAL);
    job = PUPPET();
    end_step(job, phl_fail_as(job, child));
    assert_fails(outcome_of(job), -ESTALE);
}

/* Waiting for any */

static phl_outcome new_timer(phl_job *job, int64_t delay)
{
    phl_outcome timer;
    assert_ok(phl_timer_new(job, delay, &timer));
    return timer;
}

#define AWAIT_ANY(job, ...) phl_await_any(job, OUTCOMES(__VA_ARGS__))
#define AN_HOUR PHL_MS(3600000)

TEST(the_first_child_promise_timer_or_dependency_ends_a_wait_for_any)
{
    phl_outcome promised;
    phl_job *parent = PUPPET(PHL_AFTER(RUN(nop)));
    phl_job *child = CHILD_PUPPET(parent);
    phl_promise *promise = new_promise(parent, &promised);
    phl_outcome late = new_timer(parent, AN_HOUR);
    phl_outcome soon = new_timer(parent, PHL_MS(1));
    end_step(parent, AWAIT_ANY(parent, outcome_of(child), promised, late, soon));
    assert_code(phl_peek(parent, soon), PHL_DONE);
    end_step(parent, AWAIT_ANY(parent, late, phl_dependency(parent, 0)));
    end_step(parent, AWAIT_ANY(parent, soon, late));

    park(parent, AWAIT_ANY(parent, outcome_of(child), promised, late, promised));
    assert_ok(phl_promise_done(promise, NULL, 0));
    assert_code(phl_peek(parent, promised), PHL_DONE);
    assert_code(phl_peek(parent, outcome_of(child)), PHL_PENDING);

    park(parent, AWAIT_ANY(parent, late, outcome_of(child)));
    end_failed(child);
    assert_code(phl_peek(parent, late), PHL_PENDING);
    end_done(parent);
    assert_fails(outcome_of(parent), -EDOM); /* since waiting excuses nothing */
}

TEST(a_cancel_ends_one_wait_for_any_and_the_next_lasts_until_a_child_has_stopped)
{
    phl_job *parent = PUPPET();
    phl_job *children[] = {await_step(CHILD_PUPPET(parent)), await_step(CHILD_PUPPET(parent))};
    park(parent, AWAIT_ANY(parent, outcome_of(children[0]), outcome_of(children[1])));
    assert_code(phl_cancel(outcome_of(parent)), PHL_AFTER_START);
    assert_true(phl_canceled(parent));
    end_step(parent, AWAIT_ANY(parent, outcome_of(children[0]), outcome_of(children[1])));
    await_condition(info_of(outcome_of(parent))->blocker_count == 2);
    end_done(children[1]);
    end_done(parent);
    end_done(children[0]);
    assert_done(stop_of(outcome_of(parent)));
}

TEST(a_cancel_during_a_step_ends_the_wait_for_any_that_it_asks_for)
{
    phl_outcome promised;
    phl_job *job = PUPPET();
    phl_promise *promise = new_promise(job, &promised);
    assert_code(phl_cancel(outcome_of(job)), PHL_AFTER_START);
    end_step(job, AWAIT_ANY(job, promised));
    assert_code(AWAIT_ANY(job, promised), PHL_WAIT); /* which the step does not return */
    end_done(job);
    assert_done(stop_of(outcome_of(job)));
    assert_code(phl_promise_done(promise, NULL, 0), -ECANCELED);
}

TEST(a_wait_for_any_of_none_or_of_a_stale_handle_fails_the_job)
{
    phl_job *job = PUPPET();
    end_step(job, phl_await_any(job, NULL, 0));
    assert_fails(outcome_of(job), -EINVAL);

    job = PUPPET();
    phl_outcome timers[] = {new_timer(job, AN_HOUR), new_timer(job, AN_HOUR)};
    assert_ok(phl_free_handle(job, timers[1]));
    end_step(job, phl_await_any(job, timers, 2));
    assert_fails(outcome_of(job), -ESTALE);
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

TEST(a_poll_tells_whether_the_children_are_through_and_takes_nothing_back)
{
    phl_value x = new_text("abc");
    phl_job *parent = PUPPET(WRITES(x));
    assert_code(phl_poll_buffer(parent, 0), 1);
    for (int round = 0; round < 3; round++) {
        phl_value lent = round == 0 ? FIRST : phl_held_range(parent, 0, 1, 1);
        phl_job *child = CHILD_PUPPET(parent, WRITES(lent));
        scribble(child, 0, round == 2 ? "Y" : "X");
        assert_code(phl_poll_buffer(parent, 0), 0);
        end_done(child);
        end_step(parent, phl_join(parent));
        assert_code(phl_poll_buffer(parent, 0), 1);
        assert_null(phl_data(parent, 0));
        if (round == 1) {
            end_step(parent, phl_await_buffer(parent, 0));
            assert_string_equal(seen_by(parent, 0), "XXc");
        }
    }
    assert_ok(phl_release(parent, 0));
    assert_code(phl_poll_buffer(parent, 0), -EBADF);
    assert_text(x, "XYc");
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
