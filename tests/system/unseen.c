/* No error, and no cancel that the program did not ask for, ends as a success unless it was seen.
 */
#include "tests/system/remote.h"

enum {
    PAST_PRUNING = 200 /* a family lets go of its ended members after fewer than this */
};

static void disconnect(void *connection)
{
    phl_disconnect(connection);
}

/* A handle that another session has on the outcome. */
static phl_outcome open_outside(phl_id id)
{
    phl_outcome outcome;
    phl_connection *other = connect_again(0);
    at_test_end(disconnect, other);
    assert_ok(phl_outcome_open(other, id, &outcome));
    return outcome;
}

/* The other session also looks at what it has done, as `phalanstery cancel --wait` does. */
static void cancel_from_outside(phl_id id)
{
    phl_outcome outcome = open_outside(id);
    assert_in_range(phl_cancel(outcome), PHL_BEFORE_START, PHL_AFTER_START);
    assert_canceled(outcome);
    assert_int_equal(error_of(outcome)->origin, id);
}

#define assert_finishes_done() assert_code(phl_finish(conn, PHL_FOREVER, NULL), PHL_DONE)

static void assert_finishes_with(int code, phl_id origin)
{
    phl_error *error;
    assert_code(phl_finish(conn, PHL_FOREVER, &error), PHL_ERROR);
    assert_code(error->code, code);
    assert_int_equal(error->origin, origin);
    phl_error_free(error);
    assert_finishes_done();
}

/* Sessions */

TEST(finish_reports_a_job_that_another_session_canceled)
{
    phl_outcome waiting = RUN(nop, PHL_AFTER(new_gate()));
    cancel_from_outside(id_of(waiting));
    assert_finishes_with(-ECANCELED, id_of(waiting));

    phl_job *running = await_step(PUPPET());
    phl_id id = phl_job_id(running);
    assert_ok(phl_outcome_free(outcome_of(running)));
    cancel_from_outside(id);
    end_step(running, PHL_CANCELED);
    assert_finishes_with(-ECANCELED, id);
}

TEST(finish_reports_a_job_whose_dependency_another_session_canceled)
{
    phl_outcome gate = new_gate();
    RUN(nop, PHL_AFTER(ALL(gate, RUN(nop))));
    cancel_from_outside(id_of(gate));
    assert_finishes_with(-ECANCELED, id_of(gate));

    phl_outcome members[] = {new_gate(), new_gate()};
    RUN(nop, PHL_AFTER(ANY(members[0], members[1])));
    assert_code(phl_cancel(members[0]), PHL_BEFORE_START);
    cancel_from_outside(id_of(members[1]));
    assert_finishes_with(-ECANCELED, id_of(members[1]));
}

TEST(finish_passes_over_the_cancels_that_the_program_asked_for)
{
    phl_value x = new_text("x");
    phl_outcome writer = RUN(nop, WRITES(x), PHL_AFTER(new_gate()));
    RUN(nop, PHL_AFTER(ALL(writer)));
    RUN(nop, READS(x));
    RUN(claim, USES(x, PHL_READ | PHL_LAZY));
    assert_code(phl_cancel(outcome_by_id(id_of(writer))), PHL_BEFORE_START);
    RUN(nop, PHL_AFTER(RUN(quits)));
    RUN(nop, USES(new_blank(), PHL_READ | PHL_OR_CANCEL));
    RUN(claim, USES(new_blank(), PHL_READ | PHL_OR_CANCEL | PHL_LAZY));

    phl_buffer buffer;
    phl_outcome grant;
    assert_ok(phl_acquire(new_blank(), PHL_READ | PHL_OR_CANCEL, &buffer, &grant));
    RUN(nop, PHL_AFTER(grant));
    phl_value held = new_text("held");
    hold(held, PHL_WRITE, NULL);
    assert_ok(phl_acquire(held, PHL_READ, &buffer, &grant));
    RUN(nop, PHL_AFTER(grant));
    assert_ok(phl_buffer_release(buffer));
    assert_finishes_done();
}

static void note_state(phl_outcome outcome, int state, void *noted)
{
    (void)outcome;
    *(int *)noted = state;
}

TEST(finish_passes_over_a_cancel_that_the_program_has_seen)
{
    phl_outcome gate = new_gate();
    phl_outcome jobs[5];
    for (size_t i = 0; i < LENGTH(jobs); i++) {
        jobs[i] = RUN(nop, PHL_AFTER(gate));
        cancel_from_outside(id_of(jobs[i]));
    }
    assert_code(phl_wait(jobs[0], PHL_FOREVER), PHL_CANCELED);
    assert_code(phl_wait(jobs[1], PHL_FOREVER), PHL_CANCELED);
    assert_ok(phl_outcome_free(jobs[1]));
    assert_code(phl_result(jobs[2], NULL, 0), -ECANCELED);
    int state = PHL_PENDING;
    assert_ok(phl_notify(jobs[3], note_state, &state));
    assert_code(phl_dispatch(conn, PHL_FOREVER), 1);
    assert_code(state, PHL_CANCELED);
    phl_job *handler = PUPPET(PHL_AFTER(jobs[4]), PHL_FLAGS(PHL_RUN_ANYWAY));
    assert_code(phl_peek(handler, phl_dependency(handler, 0)), PHL_CANCELED);
    end_done(handler);
    assert_finishes_done();
}

TEST(running_anyway_and_waiting_for_a_stop_are_not_looking)
{
    phl_outcome job = RUN(nop, PHL_AFTER(new_gate()));
    cancel_from_outside(id_of(job));
    assert_done(RUN(nop, PHL_AFTER(job), PHL_FLAGS(PHL_RUN_ANYWAY)));
    assert_done(ANY(job, stop_of(job)));
    assert_finishes_with(-ECANCELED, id_of(job));
}

TEST(what_another_session_has_seen_is_still_reported)
{
    phl_outcome job = RUN(fails);
    assert_code(error_of(open_outside(id_of(job)))->code, -EDOM);
    assert_finishes_with(-EDOM, id_of(job));
}

static void write_and_die(void)
{
    notes[0] = id_of(RUN(nop, WRITES(value_named(NAME)), PHL_AFTER(new_gate())));
}

TEST(finish_reports_the_canceled_epoch_that_a_dead_session_left)
{
    phl_value shared = new_tagged(NAME, NULL, "x");
    assert_code(test_process_wait(start_client(write_and_die)), 0);
    RUN(nop, USES(shared, PHL_READ | PHL_OR_CANCEL));
    RUN(claim, USES(shared, PHL_READ | PHL_OR_CANCEL | PHL_LAZY));
    RUN(nop, USES(shared, PHL_READ | PHL_MAYBE));
    assert_finishes_done();
    RUN(claim, USES(shared, PHL_READ | PHL_LAZY));
    assert_finishes_with(-ECANCELED, notes[0]);
}

static void quit_as_writer(void)
{
    phl_outcome job = RUN(quits, WRITES(value_named(NAME)));
    notes[0] = id_of(job);
    assert_finishes_done();
}

TEST(finish_reports_a_cancel_that_only_another_session_asked_for)
{
    phl_value shared = new_tagged(NAME, NULL, "x");
    assert_code(test_process_wait(start_client(quit_as_writer)), 0);
    RUN(nop, READS(shared));
    assert_finishes_with(-ECANCELED, notes[0]);
}

/* Children */

TEST(a_child_that_another_session_canceled_cancels_its_ancestors)
{
    const phl_step endings[] = {PHL_DONE, PHL_CANCELED};
    for (size_t i = 0; i < LENGTH(endings); i++) {
        phl_job *root = PUPPET();
        phl_job *parent = CHILD_PUPPET(root);
        end_done(root);
        phl_job *child = CHILD_PUPPET(parent);
        end_step(parent, endings[i]);
        phl_id id = phl_job_id(child);
        cancel_from_outside(id);
        end_done(child);
        assert_finishes_with(-ECANCELED, id);
        assert_canceled(outcome_of(root));
    }
}

TEST(a_child_that_its_own_session_canceled_cancels_its_parent_and_is_no_error)
{
    phl_job *parent = PUPPET();
    phl_job *child = CHILD_PUPPET(parent);
    end_done(parent);
    phl_outcome handle = outcome_by_id(phl_job_id(child));
    RUN(nop, PHL_AFTER(handle));
    assert_code(phl_cancel(handle), PHL_AFTER_START);
    end_done(child);
    assert_finishes_done();
    assert_canceled(outcome_of(parent));
}

TEST(a_child_that_meets_an_epoch_canceled_outside_its_tree_cancels_its_parent)
{
    phl_job *parent = PUPPET(USES(new_canceled("x"), PHL_READ | PHL_RECOVER));
    SPAWN(parent, "nop", READS(phl_held(0)));
    end_done(parent);
    assert_canceled(outcome_of(parent));

    parent = PUPPET(USES(new_canceled("x"), PHL_READ | PHL_RECOVER));
    SPAWN(parent, "nop", USES(phl_held(0), PHL_READ | PHL_OR_CANCEL));
    end_done(parent);
    assert_done(outcome_of(parent));
}

TEST(waiting_for_a_child_does_not_excuse_it)
{
    phl_job *parent = PUPPET();
    phl_job *child = CHILD_PUPPET(parent);
    assert_code(phl_peek(parent, outcome_of(child)), PHL_PENDING);
    end_step(parent, phl_await(parent, outcome_of(child)));
    end_failed(child);
    assert_code(phl_cancel_child(parent, outcome_of(child)), PHL_AFTER_END);
    end_done(parent);
    assert_fails(outcome_of(parent), -EDOM);
}

TEST(looking_at_a_child_or_dropping_its_handle_excuses_it)
{
    phl_job *parent = PUPPET();
    phl_outcome failed[4];
    for (size_t i = 0; i < LENGTH(failed); i++)
        failed[i] = SPAWN(parent, "fails");
    phl_job *dropped_early = CHILD_PUPPET(parent);
    phl_job *canceled = CHILD_PUPPET(parent);
    assert_ok(phl_drop(parent, outcome_of(dropped_early)));
    end_step(parent, phl_join(parent));
    end_failed(dropped_early);
    cancel_from_outside(phl_job_id(canceled));
    end_done(canceled);
    assert_code(phl_peek(parent, failed[0]), PHL_ERROR);
    assert_code(phl_peek_result(parent, failed[1], &(int){0}, sizeof(int)), -EDOM);
    assert_contains(phl_peek_message(parent, failed[2]), ON_PURPOSE);
    assert_ok(phl_drop(parent, failed[3]));
    assert_code(phl_peek(parent, outcome_of(canceled)), PHL_CANCELED);
    end_done(parent);
    assert_finishes_done();
    assert_done(outcome_of(parent));
}

TEST(a_cleanup_hook_excuses_nothing)
{
    phl_job *parent = submit_puppet(new_puppet(), PHL_JOB(kernels.tidy_puppet));
    phl_outcome child = SPAWN(parent, "fails");
    end_done(parent);
    await_cleanup(parent);
    assert_code(phl_peek(parent, child), PHL_ERROR);
    assert_ok(phl_drop(parent, child));
    end_done(parent);
    assert_fails(outcome_of(parent), -EDOM);
}

TEST(a_look_by_a_sibling_hides_an_error_from_nobody)
{
    phl_job *parent = PUPPET();
    phl_job *child = CHILD_PUPPET(parent);
    phl_job *sibling =
        CHILD_PUPPET(parent, PHL_AFTER(outcome_of(child)), PHL_FLAGS(PHL_RUN_ANYWAY));
    end_done(parent);
    phl_id id = phl_job_id(child);
    end_failed(child);
    assert_code(phl_peek(sibling, phl_dependency(sibling, 0)), PHL_ERROR);
    end_done(sibling);
    assert_finishes_with(-EDOM, id);
}

TEST(a_parent_that_cancels_itself_does_not_hide_the_error_of_a_child)
{
    phl_job *parent = PUPPET();
    SPAWN(parent, "fails");
    end_step(parent, PHL_CANCELED);
    assert_fails(outcome_of(parent), -EDOM);
}

TEST(the_error_of_a_child_whose_parent_was_canceled_is_logged)
{
    phl_job *parent = PUPPET();
    end_step(parent, phl_await(parent, SPAWN(parent, "fails")));
    await_step(parent);
    assert_code(phl_cancel(outcome_of(parent)), PHL_AFTER_START);
    end_step(parent, PHL_CANCELED);
    await_condition(status()->late_errors == 1);
    await_condition(strstr(daemon_output(), ON_PURPOSE));
}

/* Spawns a child without a handle, and waits for it. */
static void run_child(phl_job *parent, const char *kernel, uint64_t number)
{
    assert_ok(phl_spawn(parent, PHL_JOB(phl_kernel_named(parent, kernel), PHL_ARGS(number)), NULL));
    end_step(parent, phl_join(parent));
}

TEST(among_many_children_the_first_error_beats_an_earlier_cancel)
{
    for (int errors = 0; errors <= 2; errors += 2) {
        phl_job *parent = PUPPET(USES(new_canceled("x"), PHL_READ | PHL_RECOVER));
        const phl_kernel nop = phl_kernel_named(parent, "nop");
        assert_ok(phl_spawn(parent, PHL_JOB(nop, READS(phl_held(0))), NULL));
        for (int i = 0; i < errors; i++)
            run_child(parent, "fails", i == 0 ? ERANGE : ENOLINK);
        for (int i = 0; i < PAST_PRUNING; i++)
            run_child(parent, i % 2 ? "nop" : "quits", 0);
        end_done(parent);
        assert_fails(outcome_of(parent), errors ? -ERANGE : -ECANCELED);
    }
}

/* Promises and timers */

TEST(a_promise_that_failed_unseen_fails_its_job)
{
    phl_outcome outcome;
    phl_job *job = PUPPET();
    phl_promise *promise = new_promise(job, &outcome);
    park(job, phl_await(job, outcome));
    assert_ok(phl_promise_fail(promise, ENOLINK, "broken"));
    end_done(job);
    assert_fails(outcome_of(job), -ENOLINK);
}

TEST(a_cleanup_hook_may_fail_a_promise_that_the_kernel_left_open)
{
    phl_outcome outcome;
    phl_job *job = submit_puppet(new_puppet(), PHL_JOB(kernels.tidy_puppet));
    phl_promise *promise = new_promise(job, &outcome);
    end_done(job);
    await_cleanup(job);
    assert_ok(phl_promise_fail(promise, ENOLINK, "not needed"));
    end_done(job);
    assert_done(outcome_of(job));
}

static int find_timer(const phl_job_info *info, void *id)
{
    if (info->kind == PHL_KIND_TIMER)
        *(phl_id *)id = info->id;
    return 0;
}

TEST(a_job_whose_timer_another_session_canceled_is_canceled)
{
    phl_outcome timer;
    phl_id id = 0;
    phl_job *job = PUPPET();
    assert_ok(phl_timer_new(job, PHL_MS(3600000), &timer));
    park(job, phl_await(job, timer));
    assert_ok(phl_outcomes_list(conn, find_timer, &id));
    cancel_from_outside(id);
    end_done(job);
    assert_finishes_with(-ECANCELED, id);
}
