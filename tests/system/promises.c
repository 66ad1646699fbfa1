/* External outcomes that plugins complete. */
#include "tests/system/remote.h"

TEST_WITH(a_job_waits_for_a_promise_without_blocking_its_worker, "--workers=1")
{
    char result[PHL_RESULT_MAX] = "";
    phl_outcome outcome;
    phl_job *job = PUPPET();
    phl_promise *promise = new_promise(job, &outcome);
    assert_code(phl_peek(job, outcome), PHL_PENDING);
    park(job, phl_await(job, outcome));
    assert_code(phl_finish(conn, 0, NULL), PHL_PENDING);
    assert_false(phl_promise_canceled(promise));
    assert_ok(phl_promise_done(promise, "kept", 4));
    assert_code(phl_peek_result(job, outcome, result, sizeof result), 4);
    assert_string_equal(result, "kept");
}

TEST(a_promise_may_be_completed_before_the_wait)
{
    phl_outcome outcome;
    phl_job *job = PUPPET();
    assert_ok(phl_promise_fail(new_promise(job, &outcome), ENOLINK, "broken"));
    end_step(job, phl_await(job, outcome));
    assert_code(phl_peek_result(job, outcome, &outcome, 0), -ENOLINK);
    assert_contains(phl_peek_message(job, outcome), "broken");
    end_done(job);
    assert_done(outcome_of(job));
}

TEST(children_start_after_promises)
{
    phl_outcome outcomes[2];
    phl_job *job = PUPPET();
    phl_promise *kept = new_promise(job, &outcomes[0]);
    phl_promise *broken = new_promise(job, &outcomes[1]);
    SPAWN(job, "ticket", PHL_AFTER(outcomes[0]));
    SPAWN(job, "ticket", PHL_AFTER(outcomes[1]));
    assert_ok(phl_drop(job, outcomes[0]));
    end_done(job);
    await_phase(outcome_of(job), PHL_WAITING);
    assert_ok(phl_promise_done(kept, NULL, 0));
    assert_ok(phl_promise_fail(broken, -ENOLINK, "broken"));
    assert_string_equal(error_of(outcome_of(job))->message, "broken");
    assert_int_equal(tickets_drawn(), 1);
}

TEST(a_promise_is_canceled_with_its_job)
{
    phl_outcome outcome;
    phl_job *job = PUPPET();
    phl_promise *promise = new_promise(job, &outcome);
    park(job, phl_await(job, outcome));
    assert_code(phl_cancel(outcome_of(job)), PHL_AFTER_START);
    assert_true(phl_canceled(job));
    assert_true(phl_promise_canceled(promise));
    assert_code(phl_promise_done(promise, NULL, 0), -ECANCELED);
    assert_code(phl_peek(job, outcome), PHL_CANCELED);
}

TEST(a_promise_is_canceled_if_its_job_ends_first)
{
    phl_outcome outcome;
    phl_job *job = PUPPET();
    phl_promise *promise = new_promise(job, &outcome);
    end_done(job);
    assert_done(outcome_of(job));
    assert_true(phl_promise_canceled(promise));
    assert_code(phl_promise_fail(promise, EIO, "too late"), -ECANCELED);
}

TEST(a_job_cancels_its_own_promise_and_waits_for_the_work_to_cease)
{
    phl_outcome outcome;
    phl_job *job = PUPPET();
    phl_promise *promise = new_promise(job, &outcome);
    assert_code(phl_cancel_child(job, outcome), PHL_AFTER_START);
    assert_code(phl_cancel_child(job, outcome), PHL_AFTER_END);
    park(job, phl_await(job, outcome));
    assert_true(phl_promise_canceled(promise));
    assert_waiting(outcome_of(job));
    assert_code(phl_promise_done(promise, NULL, 0), -ECANCELED);
    assert_code(phl_peek(job, outcome), PHL_CANCELED);
    end_done(job);
    assert_done(outcome_of(job));
}

TEST(a_result_that_is_too_long_fails_the_promise)
{
    static const char too_long[PHL_RESULT_MAX + 1];
    phl_outcome outcome;
    phl_job *job = PUPPET();
    phl_promise_done(new_promise(job, &outcome), too_long, sizeof too_long);
    assert_code(phl_peek(job, outcome), PHL_ERROR);
}

TEST(open_promises_do_not_keep_their_plugin_and_fini_may_complete_them)
{
    phl_kernel kernel;
    assert_ok(load_plugin(plugin_path("edition1"), trust));
    assert_ok(phl_kernel_find(conn, "versioned.make_promises", &kernel));
    assert_done(submit(PHL_JOB(kernel)));
    assert_ok(phl_kernel_free(kernel));
    assert_ok(phl_plugin_unload(conn, "versioned"));
    await_condition(status()->plugins == 1);
    await_condition(strstr(daemon_output(), "fini found the promise canceled"));
}
