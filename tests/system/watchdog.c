/* Steps that take long, and kernels that do not stop. */
#include "tests/system/accidents.h"
#include "tests/system/remote.h"

#include <signal.h>

#define IMPATIENT(name) TEST_WITH(name, "--workers=2", "--grace=0.02")
#define ALONE(name) TEST_WITH(name, "--workers=1", "--grace=0.02")

static phl_job *running_puppet(void)
{
    phl_job *job = PUPPET();
    assert_false(phl_canceled(job));
    return job;
}

TEST_WITH(a_long_step_is_logged_once_and_shown_until_it_returns, "--long-step=0.02")
{
    phl_job *job = running_puppet();
    phl_outcome outcome = outcome_of(job);
    await_condition(info_of(outcome)->long_step > 100 * PHL_MS(1));
    const char *line = strstr(daemon_output(), id_text(outcome));
    assert_contains(line, "for over 0.02 s, in one step of fixture.puppet");
    assert_null(strstr(line + 1, id_text(outcome)));
    assert_true(status()->long_steps >= 1);
    end_done(job);
    assert_done(outcome);
    assert_int_equal(info_of(outcome)->long_step, 0);
}

IMPATIENT(a_fenced_kernel_that_ignores_its_timeout_is_killed)
{
    load_accident(0);
    phl_outcome bystander = park_job();
    phl_value value = new_text("x");
    phl_outcome job = submit(PHL_JOB(accident.hog, WRITES(value), PHL_TIMEOUT(PHL_MS(50))));
    assert_fails(job, -ETIMEDOUT);
    assert_done(stop_of(job));
    assert_text(value, "ETIMEDOUT");
    assert_fails(bystander, -EOWNERDEAD);
    assert_contains(error_of(bystander)->message, "because the kernel accident.hog");
    assert_contains(error_of(bystander)->message, id_text(job));
    assert_int_not_equal(host_pid(), 0);
}

ALONE(a_forced_cancel_ends_a_fenced_job_however_it_holds_on)
{
    load_accident(0);
    for (int way = 0; way < 4; way++) {
        phl_outcome job = way == 0   ? begin_job(PHL_JOB(accident.hog))
                          : way == 1 ? begin_job(PHL_JOB(accident.dawdle))
                          : way == 2 ? park_job()
                                     : submit(PHL_JOB(accident.breed));
        if (way == 3)
            await_phase(job, PHL_WAITING);
        assert_code(phl_cancel_force(job), PHL_AFTER_START);
        assert_done(stop_of(job));
        assert_canceled(job);
    }
    assert_true(status()->host_deaths >= 3);
}

IMPATIENT(an_ordinary_cancel_ends_a_kernel_that_computes_for_ever)
{
    load_accident(0);
    for (int yields = 0; yields < 2; yields++) {
        pid_t host = host_pid();
        phl_outcome job = begin_job(PHL_JOB(yields ? accident.dawdle : accident.whirl));
        assert_code(phl_cancel(job), PHL_AFTER_START);
        assert_done(stop_of(job));
        assert_int_not_equal(host_pid(), host);
    }
    assert_contains(daemon_output(), "did not stop within the grace period of 0.06 s");
}

IMPATIENT(new_jobs_get_a_new_host_while_the_old_one_is_spared_for_a_wanted_job)
{
    load_accident(0);
    pid_t host = host_pid();
    phl_outcome wanted = park_job();
    phl_outcome job = begin_job(PHL_JOB(accident.whirl));
    assert_code(phl_cancel(job), PHL_AFTER_START);
    await_condition(host_pid() != host);
    assert_pending(wanted);
    assert_pending(stop_of(job));
    assert_code(phl_cancel(wanted), PHL_AFTER_START);
    assert_done(stop_of(job));
    assert_int_equal(status()->host_deaths, 1);
}

TEST_WITH(a_host_that_was_replaced_ends_in_peace_if_the_kernel_stops_after_all, "--workers=3",
          "--grace=0.02")
{
    phl_job *wanted = PUPPET();
    pid_t host = process_of(wanted);
    phl_job *job = running_puppet();
    assert_code(phl_cancel(outcome_of(job)), PHL_AFTER_START);
    for (pid_t next = host; !trust && next == host;) {
        phl_job *probe = PUPPET();
        next = process_of(probe);
        for (int i = 0; i < 100; i++)
            assert_true(phl_canceled(job)); /* which keeps the host computing */
        end_done(probe);
    }
    end_done(job);
    assert_done(stop_of(outcome_of(job)));
    end_done(wanted);
    assert_done(outcome_of(wanted));
    await_condition(trust || kill(host, 0) < 0);
    assert_int_equal(status()->host_deaths, 0);
}

IMPATIENT(an_ordinary_cancel_kills_no_kernel_that_sleeps_and_force_may_follow_it)
{
    load_accident(0);
    pid_t host = host_pid();
    phl_outcome job = begin_job(PHL_JOB(accident.hog));
    assert_code(phl_cancel(job), PHL_AFTER_START);
    assert_code(phl_wait(stop_of(job), PHL_MS(100)), PHL_PENDING);
    assert_int_equal(host_pid(), host);
    assert_code(phl_cancel_force(job), PHL_AFTER_END);
    assert_done(stop_of(job));
}

TEST(a_forced_cancel_of_a_job_that_stops_kills_nothing)
{
    phl_outcome waiting = RUN(nop, PHL_AFTER(new_gate()));
    assert_code(phl_cancel_force(waiting), PHL_BEFORE_START);
    assert_code(phl_cancel_force(new_gate()), PHL_BEFORE_START);
    phl_job *job = running_puppet();
    assert_code(phl_cancel_force(outcome_of(job)), PHL_AFTER_START);
    assert_true(phl_canceled(job));
    end_done(job);
    assert_done(stop_of(outcome_of(job)));
    assert_int_equal(status()->host_deaths, 0);
}

ALONE(a_job_that_cannot_get_a_worker_is_not_blamed)
{
    if (!trust)
        return; /* only a trusted kernel keeps a worker from another plugin's job */
    load_accident(0);
    phl_outcome starved = park_job();
    phl_job *hog = running_puppet();
    assert_code(phl_cancel_force(starved), PHL_AFTER_START);
    assert_code(phl_wait(stop_of(starved), PHL_MS(100)), PHL_PENDING);
    assert_int_equal(status()->host_deaths, 0);
    end_done(hog);
    assert_done(stop_of(starved));
}

ALONE(nor_is_one_that_has_heard_and_needs_a_worker_again)
{
    phl_job *job = running_puppet();
    assert_code(phl_cancel(outcome_of(job)), PHL_AFTER_START);
    end_step(job, PHL_YIELD);
    assert_true(phl_canceled(job));
    phl_job *hog = PUPPET();
    assert_ok(phl_flush(conn));
    end_step(job, PHL_YIELD);
    await_step(hog);
    assert_code(phl_cancel_force(outcome_of(job)), PHL_AFTER_END);
    assert_code(phl_wait(stop_of(outcome_of(job)), PHL_MS(100)), PHL_PENDING);
    assert_int_equal(status()->host_deaths, 0);
    assert_null(strstr(daemon_output(), "grace period"));
    end_done(hog);
    end_done(job);
}

IMPATIENT(a_trusted_kernel_that_does_not_stop_is_only_logged)
{
    if (!trust)
        return;
    phl_job *job = running_puppet();
    assert_code(phl_cancel_force(outcome_of(job)), PHL_AFTER_START);
    await_condition(strstr(daemon_output(), "did not stop within the grace period of 0.02 s"));
    assert_contains(daemon_output(), id_text(outcome_of(job)));
    end_done(job);
}

static void hog_and_leave(void)
{
    assert_ok(phl_kernel_find(conn, "accident.hog", &accident.hog));
    begin_job(PHL_JOB(accident.hog));
}

ALONE(a_fenced_kernel_whose_client_has_gone_is_killed)
{
    load_accident(PHL_KEEP);
    assert_ok(test_process_wait(start_client(hog_and_leave)));
    await_condition(status()->host_deaths == 1);
}

ALONE(so_it_is_if_it_leaves_a_wanted_job_no_thread_to_end_on)
{
    load_accident(PHL_KEEP);
    phl_outcome wanted = park_job();
    assert_ok(test_process_wait(start_client(hog_and_leave)));
    assert_fails(wanted, -EOWNERDEAD);
    assert_contains(error_of(wanted)->message, "because the kernel accident.hog");
}

static void hold_and_freeze(void)
{
    assert_ok(phl_kernel_find(conn, "accident.burn", &accident.burn));
    begin_job(PHL_JOB(accident.burn, NUMBER(UINT32_MAX)));
    freeze();
}

ALONE(that_holds_for_a_sessions_spare_threads_too)
{
    load_accident(PHL_KEEP);
    pid_t holder = start_client(hold_and_freeze);
    await_frozen(holder);
    phl_outcome wanted = park_job();
    phl_outcome job = begin_job(PHL_JOB(accident.whirl));
    assert_code(phl_cancel(job), PHL_AFTER_START);
    kill_process(holder);
    assert_fails(wanted, -EOWNERDEAD);
    assert_done(stop_of(job));
}

IMPATIENT(but_not_at_the_cost_of_a_job_that_is_still_wanted)
{
    load_accident(PHL_KEEP);
    phl_outcome wanted = park_job();
    assert_ok(test_process_wait(start_client(hog_and_leave)));
    assert_code(phl_wait(wanted, PHL_MS(100)), PHL_PENDING);
    assert_code(phl_cancel(wanted), PHL_AFTER_START);
    assert_done(stop_of(wanted));
}

IMPATIENT(nor_of_jobs_that_come_and_go)
{
    load_accident(PHL_KEEP);
    for (uint64_t round = 0; round < 5; round++) {
        assert_ok(test_process_wait(start_client(hog_and_leave)));
        while (status()->host_deaths == round)
            for (int i = 0; i < 20; i++)
                assert_done(submit(PHL_JOB(accident.pid)));
    }
}

IMPATIENT(the_daemon_stops_cleanly_over_a_fenced_kernel_that_does_not)
{
    load_accident(0);
    begin_job(PHL_JOB(accident.hog));
    park_job();
    stop_daemon(0);
}
