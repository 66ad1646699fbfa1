/* Pausing and resuming the daemon. */
#include "tests/system/remote.h"

static bool is_paused(phl_outcome job)
{
    const phl_job_info *info = info_of(job);
    return info->blocker_count == 1 && info->blockers[0]->by == PHL_BY_PAUSE;
}

static void pause_and_resume(void)
{
    phl_value text = new_text("");
    assert_code(phl_pause(conn), 1);
    assert_code(phl_pause(conn), 0);
    assert_true(status()->paused);
    phl_outcome first = RUN(append, TEXT("a"), WRITES(text));
    RUN(append, TEXT("b"), WRITES(text));
    assert_ok(phl_flush(conn));
    await_condition(is_paused(first));
    assert_false(info_of(first)->started);
    assert_code(phl_resume(conn), 1);
    assert_code(phl_resume(conn), 0);
    assert_false(status()->paused);
    assert_text(text, "ab");
}

TEST(a_paused_daemon_takes_jobs_and_runs_them_when_resumed)
{
    pause_and_resume();
}

TEST_WITH(so_does_the_debug_scheduler, "--scheduler=debug")
{
    pause_and_resume();
}

TEST(a_step_runs_to_its_end_and_the_next_waits_with_its_buffer_unclaimed)
{
    phl_value x = new_text("x");
    phl_buffer held = hold(x, PHL_WRITE, NULL);
    phl_job *job = await_step(PUPPET(USES(x, PHL_READ | PHL_LAZY)));
    assert_code(phl_pause(conn), 1);
    park(job, phl_await_buffer(job, 0));
    assert_ok(phl_buffer_release(held));
    await_condition(is_paused(outcome_of(job)));
    assert_false(is_active(job));
    assert_code(phl_resume(conn), 1);
    assert_string_equal(seen_by(job, 0), "x");
    end_done(job);
}

TEST(a_cancel_takes_its_whole_course_during_a_pause)
{
    phl_value x = new_text("x");
    phl_job *started = await_step(PUPPET());
    assert_code(phl_pause(conn), 1);
    end_step(started, PHL_YIELD);
    phl_outcome fresh = RUN(nop, READS(x));
    await_condition(is_paused(fresh) && is_paused(outcome_of(started)));
    assert_code(phl_cancel(fresh), PHL_BEFORE_START);
    assert_code(phl_cancel(outcome_of(started)), PHL_AFTER_START);
    assert_true(phl_canceled(started));
    end_done(started);
    assert_code(phl_finish(conn, PHL_FOREVER, NULL), PHL_DONE);
    assert_ok(phl_buffer_release(hold(x, PHL_WRITE, NULL)));
    RUN(nop); /* for the end of the session to cancel */
}

TEST(no_job_is_lost_to_a_pause_that_races_with_it)
{
    phl_value counter = new_zeros(sizeof(uint64_t));
    phl_outcome tree = RUN(fibonacci, NUMBER(13));
    for (int i = 0; i < 200; i++) {
        for (int j = 0; j < 10; j++)
            assert_ok(phl_submit(conn, PHL_JOB(kernels.increment, WRITES(counter)), NULL));
        assert_code((i % 2 ? phl_resume : phl_pause)(conn), 1);
    }
    uint64_t count;
    assert_ok(phl_value_get(counter, &count, sizeof count));
    assert_int_equal(count, 2000);
    assert_int_equal(number_of(tree), 233);
}
