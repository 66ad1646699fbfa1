/* Cancel in its three cases, timeouts, and calls that must work while every worker is busy. */
#include "tests/system/remote.h"

TEST(before_the_start_the_kernel_never_runs)
{
    phl_outcome gate = new_gate();
    phl_value x = new_text("x");
    phl_buffer held = hold(x, PHL_WRITE, NULL);
    phl_outcome jobs[] = {RUN(ticket, PHL_AFTER(gate)), RUN(ticket, READS(x))};
    for (size_t i = 0; i < LENGTH(jobs); i++) {
        assert_code(phl_cancel(jobs[i]), PHL_BEFORE_START);
        assert_code(phl_poll(jobs[i]), PHL_CANCELED);
    }
    open_gate(gate);
    assert_ok(phl_buffer_release(held));
    assert_code(phl_finish(conn, PHL_FOREVER, NULL), PHL_DONE);
    assert_int_equal(tickets_drawn(), 0);
}

TEST(a_canceled_job_does_not_wait_for_its_dependencies)
{
    phl_value x = new_text("x");
    phl_outcome job = RUN(nop, WRITES(x), PHL_AFTER(new_gate()));
    phl_cancel(job);
    assert_done(stop_of(job));
    assert_text(x, "ECANCELED");
    assert_code(phl_finish(conn, PHL_FOREVER, NULL), PHL_DONE);
}

TEST(after_the_start_the_outcome_and_its_dependents_are_canceled_at_once)
{
    phl_job *job = PUPPET();
    phl_outcome dependent = RUN(nop, PHL_AFTER(outcome_of(job)));
    phl_outcome stop = stop_of(outcome_of(job));
    assert_false(phl_canceled(job));
    assert_code(phl_cancel(outcome_of(job)), PHL_AFTER_START);
    assert_canceled(outcome_of(job));
    assert_canceled(dependent);
    assert_true(phl_canceled(job));
    assert_code(phl_cancel(outcome_of(job)), PHL_AFTER_END);

    assert_int_equal(info_of(outcome_of(job))->phase, PHL_STOPPING);
    assert_pending(stop);
    assert_code(phl_finish(conn, 0, NULL), PHL_PENDING);
    end_step(job, phl_return(job, "ignored", 7));
    assert_done(stop);
    assert_canceled(outcome_of(job));
    await_phase(outcome_of(job), PHL_ENDED);
}

TEST(many_are_canceled_at_once_and_those_that_have_started_can_be_spared)
{
    phl_job *job = await_step(PUPPET());
    phl_outcome done = RUN(nop);
    assert_done(done);
    phl_outcome all[] = {outcome_of(job), RUN(ticket, PHL_AFTER(outcome_of(job))), done,
                         RUN(ticket, PHL_AFTER(new_gate()))};
    assert_code(phl_cancel_each(conn, all, LENGTH(all), 1U << 8), -EINVAL);
    assert_code(phl_cancel_each(conn, OUTCOMES(all[1], {1}), 0), -ESTALE);
    assert_pending(all[1]);

    assert_ok(phl_cancel_each(conn, all, LENGTH(all), PHL_CANCEL_UNSTARTED));
    const int states[] = {PHL_PENDING, PHL_CANCELED, PHL_DONE, PHL_CANCELED};
    for (size_t i = 0; i < LENGTH(all); i++)
        assert_code(phl_poll(all[i]), states[i]);
    assert_false(phl_canceled(job));

    assert_ok(phl_cancel_each(conn, all, LENGTH(all), PHL_CANCEL_FORCE));
    assert_code(phl_poll(all[0]), PHL_CANCELED);
    assert_true(phl_canceled(job));
    end_done(job);
    assert_int_equal(tickets_drawn(), 0);
}

TEST(after_the_end_a_cancel_has_no_effect)
{
    phl_value x = new_text("x");
    phl_outcome job = RUN(append, TEXT("y"), WRITES(x));
    assert_done(job);
    assert_code(phl_cancel(job), PHL_AFTER_END);
    assert_done(job);
    assert_done(stop_of(job));
    assert_text(x, "xy");
}

static void cancel_while_parked(phl_job *job, phl_step wait)
{
    park(job, wait);
    assert_code(phl_cancel(outcome_of(job)), PHL_AFTER_START);
    assert_true(phl_canceled(job));
    end_step(job, PHL_CANCELED);
}

/* The second handle is the last of many that wait for the job. */
TEST(a_poll_agrees_with_a_cancel_that_came_after_the_end)
{
    for (int round = 0; round < 5; round++) {
        phl_outcome gate = new_gate();
        phl_outcome job = RUN(nop, PHL_AFTER(gate));
        phl_outcome members[20000];
        for (size_t i = 0; i < LENGTH(members); i++)
            members[i] = job;
        combine(phl_all, members, LENGTH(members));
        phl_outcome second = outcome_by_id(id_of(job));
        open_gate(gate);
        await_condition(phl_poll(job) == PHL_DONE);
        assert_code(phl_cancel(second), PHL_AFTER_END);
        assert_code(phl_poll(second), PHL_DONE);
    }
}

TEST(a_kernel_that_waits_for_a_buffer_is_resumed_to_see_the_cancel)
{
    phl_value x = new_text("x");
    phl_buffer held = hold(x, PHL_WRITE, NULL);
    phl_job *job = PUPPET(USES(x, PHL_READ | PHL_LAZY));
    cancel_while_parked(job, phl_await_buffer(job, 0));
    assert_done(stop_of(outcome_of(job)));
    assert_ok(phl_buffer_release(held));
}

TEST(a_kernel_that_waits_for_children_is_resumed_to_see_the_cancel)
{
    for (int joins = 0; joins < 2; joins++) {
        phl_job *parent = PUPPET();
        phl_job *child = CHILD_PUPPET(parent);
        end_step(parent, joins ? phl_join(parent) : phl_await(parent, outcome_of(child)));
        await_step(child);
        await_phase(outcome_of(parent), PHL_WAITING);
        assert_code(phl_cancel(outcome_of(parent)), PHL_AFTER_START);
        assert_true(phl_canceled(parent));
        end_done(parent);
        end_done(child);
    }
}

TEST(only_one_wait_ends_for_a_cancel)
{
    phl_job *parent = PUPPET();
    phl_job *child = CHILD_PUPPET(parent);
    end_step(parent, phl_join(parent));
    await_step(child);
    await_phase(outcome_of(parent), PHL_WAITING);
    phl_cancel(outcome_of(parent));
    end_step(parent, phl_join(parent));
    assert_done(RUN(nop));
    assert_false(is_active(parent));
    end_done(child);
    end_done(parent);
    assert_done(stop_of(outcome_of(parent)));
}

TEST(a_wait_that_begins_after_the_cancel_ends_too)
{
    phl_value x = new_text("x");
    hold(x, PHL_WRITE, NULL);
    phl_job *job = await_step(PUPPET(USES(x, PHL_READ | PHL_LAZY)));
    phl_cancel(outcome_of(job));
    end_step(job, phl_await_buffer(job, 0));
    assert_true(phl_canceled(job));
    assert_string_equal(seen_by(job, 0), NO_DATA);
}

TEST(a_kernel_that_yields_sees_the_cancel)
{
    phl_outcome job = RUN(spin);
    await_condition(info_of(job)->progress_done);
    assert_code(phl_cancel(job), PHL_AFTER_START);
    assert_done(stop_of(job));
}

TEST(canceling_a_queued_writer_keeps_the_order_of_the_queue)
{
    phl_value x = new_text("old");
    phl_job *current = await_step(PUPPET(WRITES(x)));
    phl_outcome queued = RUN(put, TEXT("never"), WRITES(x));
    phl_outcome next = RUN(look, USES(x, PHL_WRITE | PHL_RECOVER));
    assert_code(phl_cancel(queued), PHL_BEFORE_START);
    assert_canceled(queued);
    assert_done(RUN(nop));
    assert_waiting(next);
    scribble(current, 0, "new");
    end_done(current);
    assert_result(next, "new");
}

TEST(a_canceled_job_keeps_its_buffers_until_its_descendants_have_returned)
{
    phl_value x = new_text("old");
    phl_job *parent = PUPPET(WRITES(x));
    phl_job *child = CHILD_PUPPET(parent, WRITES(phl_held(0)));
    end_done(parent);
    await_step(child);
    phl_outcome next = RUN(look, USES(x, PHL_READ | PHL_RECOVER));
    phl_outcome stop = stop_of(outcome_of(parent));
    assert_code(phl_cancel(outcome_of(parent)), PHL_AFTER_START);
    assert_done(RUN(nop));
    assert_waiting(next);
    assert_pending(stop);
    scribble(child, 0, "new");
    end_done(child);
    assert_result(next, "new");
    assert_text(x, "ECANCELED");
}

TEST(a_timeout_acts_like_a_cancel_with_its_own_error)
{
    phl_value x = new_text("x");
    phl_job *job = PUPPET(WRITES(x), PHL_TIMEOUT(PHL_MS(1)));
    phl_outcome dependent = RUN(nop, PHL_AFTER(outcome_of(job)));
    assert_fails(outcome_of(job), -ETIMEDOUT);
    assert_origin(dependent, outcome_of(job));
    assert_true(phl_canceled(job));
    assert_int_equal(info_of(outcome_of(job))->phase, PHL_STOPPING);
    end_done(job);
    assert_text(x, "ETIMEDOUT");
}

TEST(a_timeout_reaches_children_and_jobs_that_wait)
{
    phl_outcome job = RUN(descend, PHL_ARGS(((struct descent){.depth = 3, .endless = true})),
                          WRITES(new_text("x")), PHL_TIMEOUT(PHL_MS(5)));
    assert_fails(job, -ETIMEDOUT);
    assert_done(stop_of(job));

    phl_job *parent = PUPPET();
    SPAWN(parent, "spin", PHL_TIMEOUT(PHL_MS(1)));
    end_done(parent);
    assert_fails(outcome_of(parent), -ETIMEDOUT);
}

TEST(a_timeout_counts_from_the_first_step)
{
    phl_outcome gate = new_gate();
    phl_outcome waiting = RUN(spin, PHL_AFTER(gate), PHL_TIMEOUT(1));
    phl_outcome endless[] = {RUN(spin, PHL_TIMEOUT(PHL_FOREVER)), RUN(spin, PHL_TIMEOUT(0)),
                             RUN(spin, PHL_TIMEOUT(INT64_MAX))};
    assert_fails(RUN(spin, PHL_TIMEOUT(PHL_MS(10))), -ETIMEDOUT);
    assert_pending(waiting);
    for (size_t i = 0; i < LENGTH(endless); i++)
        assert_pending(endless[i]);
    open_gate(gate);
    assert_fails(waiting, -ETIMEDOUT);
    assert_done(RUN(nop, PHL_TIMEOUT(PHL_MS(3600000))));
}

static int count_job(const phl_job_info *info, void *count)
{
    (void)info;
    ++*(size_t *)count;
    return 0;
}

static size_t jobs_listed(void)
{
    size_t count = 0;
    assert_ok(phl_jobs_list(conn, count_job, &count));
    return count;
}

TEST_WITH(a_timer_that_expires_just_as_its_job_ends_lets_go_of_it, "--workers=1")
{
    const size_t history = 256;
    for (int i = 0; i < 5000; i++)
        assert_ok(phl_submit(conn, PHL_JOB(kernels.nop, PHL_TIMEOUT(1 + i % 50 * 1000)), NULL));
    assert_int_not_equal(phl_finish(conn, PHL_FOREVER, NULL), PHL_PENDING);
    await_condition(jobs_listed() == history);
}

static void occupy_both_workers(phl_job *jobs[2])
{
    for (int i = 0; i < 2; i++)
        jobs[i] = await_step(PUPPET());
}

TEST_WITH(cancel_works_while_every_worker_is_stuck, "--workers=2")
{
    phl_job *stuck[2];
    occupy_both_workers(stuck);
    phl_outcome ready = RUN(ticket);
    phl_outcome dependent = RUN(ticket, PHL_AFTER(ready, outcome_of(stuck[1])));
    assert_code(phl_cancel(ready), PHL_BEFORE_START);
    assert_canceled(dependent);
    assert_code(phl_cancel(outcome_of(stuck[0])), PHL_AFTER_START);
    assert_true(phl_canceled(stuck[0]));
    end_done(stuck[0]);
    end_done(stuck[1]);
    assert_code(phl_finish(conn, PHL_FOREVER, NULL), PHL_DONE);
    assert_int_equal(tickets_drawn(), 0);
}

TEST_WITH(acquire_works_while_every_worker_is_stuck, "--workers=2")
{
    phl_job *stuck[2];
    char text[4] = "";
    phl_value x = new_text("old");
    occupy_both_workers(stuck);
    assert_text(x, "old");
    assert_ok(phl_value_set(x, "new", 3));
    assert_ok(phl_value_get(x, text, 3));
    assert_string_equal(text, "new");

    phl_buffer second;
    phl_outcome granted;
    phl_buffer first = hold(x, PHL_WRITE, NULL);
    assert_ok(phl_acquire(x, PHL_WRITE, &second, &granted));
    assert_ok(phl_buffer_release(first));
    assert_done(granted);
}

TEST_WITH(submit_and_flush_work_while_every_worker_is_stuck, "--workers=2")
{
    enum {
        JOBS = 600
    }; /* more arguments than a ring holds */
    static const char args[4096];
    phl_job *stuck[2];
    occupy_both_workers(stuck);
    for (int i = 0; i < JOBS; i++)
        assert_ok(phl_submit(conn, PHL_JOB(kernels.ticket, PHL_ARGS(args)), NULL));
    assert_ok(phl_flush(conn));
    assert_int_equal(status()->jobs_unfinished, JOBS + 2);
    end_done(stuck[0]);
    end_done(stuck[1]);
    assert_code(phl_finish(conn, PHL_FOREVER, NULL), PHL_DONE);
    assert_int_equal(tickets_drawn(), JOBS);
}

TEST_WITH(one_stuck_worker_holds_up_no_other_job, "--workers=2")
{
    for (int round = 0; round < 100; round++) {
        phl_outcome earlier = RUN(nop);
        phl_job *stuck = PUPPET();
        phl_outcome later = RUN(nop);
        assert_done(earlier);
        assert_done(later);
        await_step(stuck);
        assert_done(RUN(nop));
        end_done(stuck);
        assert_true(ends_without_step(stuck));
    }
}
