/* The debug scheduler. */
#include "tests/system/remote.h"

enum {
    JOBS = 24
};

/* Which job ran first, second and so on, as letters. Every fourth has a high priority. */
static const char *order_under(const char *option)
{
    phl_outcome jobs[JOBS];
    char *order = scratch_memory(JOBS + 1);
    restart_daemon(option);
    for (int i = 0; i < JOBS; i++)
        jobs[i] = RUN(ticket, PHL_PRIORITY(i % 4 == 0));
    for (int i = 0; i < JOBS; i++)
        order[number_of(jobs[i]) % JOBS] = (char)((i % 4 == 0 ? 'A' : 'a') + i);
    return order;
}

TEST_WITH(the_default_seed_is_first_come_first_served, "--scheduler=debug")
{
    assert_string_equal(status()->scheduler, "debug:0");
    assert_string_equal(order_under("--scheduler=debug"), "AEIMQUbcdfghjklnoprstvwx");
}

TEST(other_seeds_shuffle_the_jobs_of_one_priority_the_same_way_each_time)
{
    const char *options[] = {"--scheduler=debug:0", "--scheduler=debug:1", "--scheduler=debug:2"};
    const char *orders[LENGTH(options)];
    for (size_t i = 0; i < LENGTH(options); i++) {
        orders[i] = order_under(options[i]);
        assert_string_equal(status()->scheduler, strchr(options[i], '=') + 1);
        assert_int_equal(strspn(orders[i], "AEIMQU"), JOBS / 4);
        assert_int_equal(strlen(orders[i]), JOBS);
        for (int again = 0; again < 3; again++)
            assert_string_equal(order_under(options[i]), orders[i]);
        for (size_t earlier = 0; earlier < i; earlier++)
            assert_string_not_equal(orders[i], orders[earlier]);
    }
}

TEST_WITH(shuffling_keeps_the_order_of_epochs, "--scheduler=debug:7")
{
    const char *letters = "abcdefghijklmnopqrstuvwxyz";
    phl_value x = new_text("");
    for (const char *letter = letters; *letter; letter++) {
        RUN(append, PHL_ARGS_AT(letter, 1), WRITES(x));
        RUN(fibonacci, NUMBER(5), READS(x));
    }
    assert_text(x, letters);
}

static void poll_once(phl_outcome job)
{
    assert_code(phl_poll(job), PHL_DONE);
}

static void wait_once(phl_outcome job)
{
    assert_code(phl_wait(job, 1), PHL_DONE);
}

static void flush_once(phl_outcome job)
{
    assert_ok(phl_flush(conn));
    assert_code(info_of(job)->state, PHL_DONE);
}

TEST_WITH(jobs_are_held_back_until_a_call_that_goes_on_when_all_have_run, "--scheduler=debug")
{
    void (*const calls[])(phl_outcome) = {poll_once, wait_once, flush_once};
    for (size_t i = 0; i < LENGTH(calls); i++) {
        phl_outcome job = RUN(nop, PHL_AFTER(RUN(fibonacci, NUMBER(10))));
        for (int look = 0; look < 10; look++)
            assert_int_equal(status()->jobs_unfinished, 2);
        calls[i](job);
        assert_int_equal(status()->jobs_unfinished, 0);
    }
}

TEST_WITH(disconnecting_lets_jobs_run, "--scheduler=debug")
{
    phl_value x = new_tagged(NAME, NULL, "x");
    RUN(append, TEXT("y"), WRITES(x), PHL_FLAGS(PHL_DETACHED));
    reconnect(0);
    await_condition(status()->jobs_finished == 1);
    assert_text(value_named(NAME), "xy");
}

TEST_WITH(jobs_start_anyway_and_run_one_step_at_a_time, "--scheduler=debug", "--workers=4")
{
    phl_job *jobs[] = {PUPPET(), PUPPET()};
    for (int step = 0; step < 4; step++) {
        await_step(jobs[step % 2]);
        assert_code(info_of(outcome_of(jobs[1 - step % 2]))->phase, PHL_READY);
        assert_false(is_active(jobs[1 - step % 2]));
        end_step(jobs[step % 2], PHL_YIELD);
    }
}

TEST_WITH(the_client_goes_on_while_a_job_never_ends, "--scheduler=debug")
{
    phl_outcome job = RUN(spin);
    assert_ok(phl_flush(conn));
    assert_code(phl_cancel(job), PHL_AFTER_START);
    assert_done(stop_of(job));
}

TEST_WITH(the_high_water_mark_lets_jobs_run, "--scheduler=debug")
{
    reconnect(4);
    for (int i = 0; i < 1000; i++)
        assert_ok(phl_submit(conn, PHL_JOB(kernels.ticket), NULL));
    assert_int_equal(tickets_drawn(), 1000);
}
