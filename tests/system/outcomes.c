/* States, results, errors, composites, externals and ids. */
#include "tests/system/remote.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define LONGEST_RESULT "0123456789abcdef0123456789abcdef"

TEST(done_carries_up_to_32_bytes)
{
    char small[PHL_RESULT_MAX - 1];
    phl_outcome full = RUN(echo, TEXT(LONGEST_RESULT));
    assert_result(full, LONGEST_RESULT);
    assert_code(phl_result(full, small, sizeof small), -EMSGSIZE);
    assert_code(phl_result(RUN(nop), NULL, 0), 0);
    assert_code(phl_wait(RUN(echo, TEXT(LONGEST_RESULT "!")), PHL_FOREVER), PHL_ERROR);

    phl_outcome gate = new_gate();
    assert_true(phl_external_done(gate, LONGEST_RESULT "!", PHL_RESULT_MAX + 1) < 0);
    assert_pending(gate);
    assert_ok(phl_external_done(gate, LONGEST_RESULT, PHL_RESULT_MAX));
    assert_result(gate, LONGEST_RESULT);
}

TEST(a_final_outcome_stays_as_it_is)
{
    phl_outcome ends[] = {new_gate(), new_gate(), new_gate()};
    const char *results[] = {"first", "EDOM", "ECANCELED"};
    const int answers[] = {-EALREADY, -EALREADY, -ECANCELED};
    assert_ok(phl_external_done(ends[0], "first", 5));
    assert_ok(phl_external_fail(ends[1], EDOM, "first"));
    assert_code(phl_cancel(ends[2]), PHL_BEFORE_START);
    for (size_t i = 0; i < LENGTH(ends); i++) {
        assert_code(phl_external_done(ends[i], "second", 6), answers[i]);
        assert_code(phl_external_fail(ends[i], ERANGE, "second"), answers[i]);
        assert_code(phl_cancel(ends[i]), PHL_AFTER_END);
        assert_result(ends[i], results[i]);
    }
}

TEST(a_cancel_that_races_with_the_end_says_who_won)
{
    for (int round = 0; round < 300; round++) {
        phl_outcome job = RUN(fibonacci, NUMBER(round % 12));
        phl_outcome dependent = RUN(nop, PHL_AFTER(job));
        int code = phl_cancel(job) == PHL_AFTER_END ? 0 : -ECANCELED;
        assert_fails(job, code);
        assert_fails(dependent, code);
    }
}

TEST(an_error_keeps_its_origin_however_far_it_travels)
{
    phl_value x = new_text("x");
    phl_value y = new_text("y");
    phl_outcome source = RUN(fails, WRITES(x));
    RUN(nop, PHL_ACCESS(phl_read(x), phl_write(y)));
    phl_outcome reader = RUN(nop, READS(y));
    const phl_error *error = error_of(RUN(nop, PHL_AFTER(ANY(ALL(reader)))));
    assert_code(error->code, -EDOM);
    assert_string_equal(error->message, ON_PURPOSE);
    assert_string_equal(error->kernel, "fixture.fails");
    assert_int_equal(error->origin, id_of(source));
}

TEST(a_cancel_has_the_form_of_an_error)
{
    phl_outcome source = RUN(nop, PHL_AFTER(new_gate()));
    phl_outcome dependent = RUN(echo, PHL_AFTER(source));
    phl_cancel(source);
    const phl_error *error = error_of(dependent);
    assert_code(error->code, -ECANCELED);
    assert_true(*error->message);
    assert_string_equal(error->kernel, "fixture.nop");
    assert_int_equal(error->origin, id_of(source));
}

TEST(pending_and_done_outcomes_have_no_error)
{
    phl_error *error;
    phl_outcome gate = new_gate();
    assert_code(phl_outcome_error(gate, &error), -ENOMSG);
    open_gate(gate);
    assert_done(gate);
    assert_code(phl_outcome_error(gate, &error), -ENOMSG);
    phl_error_free(NULL);
}

TEST(a_kernel_fails_with_an_errno_of_either_sign)
{
    assert_fails(RUN(fails, NUMBER(ERANGE)), -ERANGE);
    assert_fails(RUN(fails, NUMBER(-ERANGE)), -ERANGE);
    assert_code(phl_wait(RUN(fails, NUMBER(0)), PHL_FOREVER), PHL_ERROR);
}

TEST(a_message_is_cut_at_1023_bytes)
{
    phl_job *job = PUPPET();
    end_step(job, phl_fail(job, EDOM, "%2000d", 1));
    assert_int_equal(strlen(error_of(outcome_of(job))->message), 1023);

    phl_outcome gate = new_gate();
    assert_ok(phl_external_fail(gate, EDOM, memset(scratch_memory(2001), 'x', 2000)));
    assert_int_equal(strlen(error_of(gate)->message), 1023);
}

TEST(a_late_error_is_counted_and_logged)
{
    assert_fails(RUN(fails), -EDOM);
    phl_job *job = await_step(PUPPET());
    phl_cancel(outcome_of(job));
    assert_int_equal(status()->late_errors, 0);
    end_step(job, phl_fail(job, EIO, "too late\033[2J"));
    assert_done(stop_of(outcome_of(job)));
    assert_canceled(outcome_of(job));
    assert_int_equal(status()->late_errors, 1);
    await_condition(strstr(daemon_output(), "too late"));
    assert_null(strchr(daemon_output(), '\033'));
}

TEST(the_late_error_of_an_external_or_a_promise_is_counted_and_logged)
{
    phl_outcome gate = new_gate();
    phl_cancel(gate);
    assert_code(phl_external_done(gate, NULL, 0), -ECANCELED);
    assert_int_equal(status()->late_errors, 0);
    assert_code(phl_external_fail(gate, EIO, "from a client"), -ECANCELED);
    assert_int_equal(status()->late_errors, 1);
    await_condition(strstr(daemon_output(), "from a client"));

    phl_outcome outcome;
    phl_job *job = PUPPET();
    phl_promise *promise = new_promise(job, &outcome);
    phl_cancel_child(job, outcome);
    assert_code(phl_promise_fail(promise, EIO, "from a plugin"), -ECANCELED);
    assert_int_equal(status()->late_errors, 2);
    await_condition(strstr(daemon_output(), "from a plugin"));
}

TEST(waiting_ends_when_the_time_runs_out)
{
    phl_outcome gate = new_gate();
    assert_code(phl_poll(gate), PHL_PENDING);
    assert_code(phl_wait(gate, 0), PHL_PENDING);
    uint64_t start = time_on(CLOCK_MONOTONIC);
    assert_code(phl_wait(gate, PHL_MS(20)), PHL_PENDING);
    assert_true(time_on(CLOCK_MONOTONIC) - start >= PHL_MS(20));
    phl_outcome job = RUN(nop, PHL_AFTER(gate));
    open_gate(gate);
    assert_code(phl_wait(job, INT64_MAX), PHL_DONE);
}

TEST(polling_alone_sees_a_job_end)
{
    phl_outcome job = RUN(fails);
    await_condition(phl_poll(job) != PHL_PENDING);
    assert_code(phl_poll(job), PHL_ERROR);
}

/* Every 100 ms on the coarse clock, a poll asks the socket whether the daemon is still there. */
static struct timespec coarse_clock_stopped_at;

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved
__attribute__((visibility("default"))) int clock_gettime(clockid_t clock, struct timespec *time)
{
    if (clock != CLOCK_MONOTONIC_COARSE || !coarse_clock_stopped_at.tv_sec)
        return (int)syscall(SYS_clock_gettime, clock, time);
    *time = coarse_clock_stopped_at;
    return 0;
}

static void poll_with_system_calls_forbidden(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
    };
    phl_outcome pending = new_gate();
    phl_outcome done = RUN(nop);
    assert_done(done);
    assert_ok(clock_gettime(CLOCK_MONOTONIC_COARSE, &coarse_clock_stopped_at));
    assert_pending(pending);
    assert_ok(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    assert_ok(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules}));
    syscall(SYS_exit_group, phl_poll(pending) != PHL_PENDING || phl_poll(done) != PHL_DONE);
}

TEST(polling_makes_no_system_call_over_rings)
{
    if (!with_rings)
        skip();
    assert_ok(test_process_wait(start_client(poll_with_system_calls_forbidden)));
}

/* Composites */

TEST(all_is_done_when_every_member_is)
{
    phl_outcome first = new_gate();
    phl_outcome second = new_gate();
    phl_outcome ended = RUN(nop);
    assert_done(ended);
    phl_outcome all = ALL(first, ended, second, first);
    open_gate(first);
    assert_pending(all);
    open_gate(second);
    assert_done(all);
    assert_done(combine(phl_all, NULL, 0));
}

TEST(all_ends_as_the_first_member_that_goes_wrong)
{
    phl_outcome early = new_gate();
    phl_outcome late = new_gate();
    phl_outcome all = ALL(new_gate(), late, early);
    assert_ok(phl_external_fail(early, EDOM, "early"));
    assert_fails(all, -EDOM);
    assert_canceled(ALL(late, RUN(quits)));
    assert_ok(phl_external_fail(late, ERANGE, "late"));
    assert_origin(all, early);
}

TEST(any_is_done_with_the_index_of_a_member_that_is)
{
    phl_outcome failed = RUN(fails);
    phl_outcome canceled = RUN(quits);
    phl_outcome winner = new_gate();
    phl_outcome loser = new_gate();
    phl_outcome any = ANY(failed, loser, canceled, winner);
    assert_fails(failed, -EDOM);
    assert_canceled(canceled);
    assert_pending(any);
    open_gate(winner);
    assert_int_equal(number_of(any), 3);
    assert_pending(loser);
    assert_int_equal(number_of(ANY(loser, winner)), 1);
}

TEST(any_without_a_winner_has_the_first_listed_error_or_is_canceled)
{
    phl_outcome listed_first = new_gate();
    phl_outcome failed_first = RUN(fails);
    phl_outcome any = ANY(RUN(quits), listed_first, failed_first);
    assert_fails(failed_first, -EDOM);
    assert_ok(phl_external_fail(listed_first, ERANGE, "listed first"));
    assert_origin(any, listed_first);
    assert_canceled(ANY(RUN(quits), RUN(quits)));
}

TEST(composites_refuse_lists_that_are_empty_stale_or_too_long)
{
    const size_t too_many = 2097152 + 1;
    phl_outcome outcome;
    phl_outcome *members = scratch_memory(too_many * sizeof *members);
    members[0] = new_gate();
    for (size_t i = 1; i < too_many; i++)
        members[i] = members[0];
    assert_code(phl_any(conn, members, 0, &outcome), -EINVAL);
    assert_code(phl_any(conn, members, too_many, &outcome), -E2BIG);
    assert_code(phl_all(conn, members, too_many, &outcome), -E2BIG);
    assert_ok(phl_outcome_free(members[0]));
    assert_code(phl_all(conn, members, 1, &outcome), -ESTALE);
}

TEST(canceling_a_composite_leaves_its_members_alone)
{
    phl_outcome gate = new_gate();
    phl_outcome job = RUN(nop, PHL_AFTER(gate));
    phl_outcome composites[] = {ALL(gate, job), ANY(gate, job), stop_of(job)};
    for (size_t i = 0; i < LENGTH(composites); i++) {
        assert_code(phl_cancel(composites[i]), PHL_BEFORE_START);
        assert_canceled(composites[i]);
    }
    open_gate(gate);
    assert_done(job);
}

TEST(an_outcome_that_is_no_job_has_stopped_once_it_is_final)
{
    phl_outcome gate = new_gate();
    phl_outcome stop = stop_of(gate);
    assert_pending(stop);
    assert_ok(phl_external_fail(gate, EDOM, "failed"));
    assert_done(stop);
}

TEST(members_and_dependencies_outlive_their_handles)
{
    phl_outcome gate = new_gate();
    phl_outcome job = RUN(fails, PHL_AFTER(gate));
    phl_outcome all = ALL(job);
    phl_outcome dependent = RUN(nop, PHL_AFTER(all));
    assert_ok(phl_outcome_free(job));
    assert_ok(phl_outcome_free(all));
    open_gate(gate);
    assert_fails(dependent, -EDOM);
}

/* Externals */

static void *complete_external(void *gate)
{
    return (void *)(intptr_t)phl_external_done(*(phl_outcome *)gate, "thread", 6);
}

TEST(any_thread_completes_an_external)
{
    pthread_t thread;
    void *error;
    phl_outcome gate = new_gate();
    assert_ok(pthread_create(&thread, NULL, complete_external, &gate));
    assert_result(gate, "thread");
    assert_ok(pthread_join(thread, &error));
    assert_null(error);
}

TEST(a_failed_external_is_the_origin_of_its_error)
{
    phl_outcome gate = new_gate();
    assert_ok(phl_external_fail(gate, -ENOLINK, "the device is gone"));
    const phl_error *error = error_of(RUN(nop, PHL_AFTER(gate)));
    assert_code(error->code, -ENOLINK);
    assert_string_equal(error->message, "the device is gone");
    assert_string_equal(error->kernel, "");
    assert_int_equal(error->origin, id_of(gate));
}

TEST(a_completion_that_races_with_a_cancel_says_who_won)
{
    for (int round = 0; round < 100; round++) {
        pthread_t thread;
        void *error;
        phl_outcome gate = new_gate();
        assert_ok(pthread_create(&thread, NULL, complete_external, &gate));
        for (int i = 0; i < round % 3; i++)
            phl_flush(conn);
        int code = phl_cancel(gate) == PHL_AFTER_END ? 0 : -ECANCELED;
        assert_ok(pthread_join(thread, &error));
        assert_code((int)(intptr_t)error, code);
        assert_fails(gate, code);
    }
}

TEST(only_the_creating_handle_completes_an_external)
{
    phl_outcome gate = new_gate();
    phl_outcome others[] = {outcome_by_id(id_of(gate)), RUN(nop, PHL_AFTER(gate)), ALL(gate)};
    for (size_t i = 0; i < LENGTH(others); i++) {
        assert_true(phl_external_done(others[i], NULL, 0) < 0);
        assert_true(phl_external_fail(others[i], EDOM, "not mine") < 0);
        assert_pending(others[i]);
        assert_ok(phl_outcome_free(others[i]));
    }
    assert_pending(gate);
}

TEST(an_external_fails_if_its_handle_goes_first)
{
    phl_outcome gate = new_gate();
    phl_outcome job = RUN(nop, PHL_AFTER(gate));
    assert_ok(phl_outcome_free(gate));
    assert_fails(job, -EOWNERDEAD);
}

static void cancel_the_noted_outcome(void)
{
    assert_code(phl_cancel(outcome_by_id(notes[0])), PHL_BEFORE_START);
}

TEST(the_creator_of_an_external_learns_of_a_cancel)
{
    phl_outcome gate = new_gate();
    notes[0] = id_of(gate);
    pid_t other = start_client(cancel_the_noted_outcome);
    assert_canceled(gate);
    assert_code(phl_external_done(gate, NULL, 0), -ECANCELED);
    assert_ok(test_process_wait(other));
}

/* Ids */

static void follow_the_noted_outcomes(void)
{
    phl_outcome job = outcome_by_id(notes[0]);
    phl_outcome dependent = RUN(nop, PHL_AFTER(job));
    assert_pending(job);
    assert_int_equal(id_of(job), notes[0]);
    freeze();
    assert_result(job, "shared");
    assert_done(dependent);
    assert_string_equal(error_of(outcome_by_id(notes[1]))->message, ON_PURPOSE);
}

TEST(another_process_opens_an_outcome_by_its_id)
{
    phl_outcome gate = new_gate();
    notes[0] = id_of(RUN(echo, TEXT("shared"), PHL_AFTER(gate)));
    notes[1] = id_of(RUN(fails));
    pid_t other = start_client(follow_the_noted_outcomes);
    await_frozen(other);
    thaw(other);
    open_gate(gate);
    assert_ok(test_process_wait(other));
}

TEST(an_id_finds_an_outcome_that_is_waited_for_or_has_a_handle)
{
    phl_outcome found;
    phl_outcome gate = new_gate();
    phl_outcome all = ALL(gate);
    phl_outcome waiter = ANY(all);
    phl_id id = id_of(all);
    assert_ok(phl_outcome_free(all));
    all = outcome_by_id(id);
    assert_ok(phl_outcome_free(waiter));
    open_gate(gate);
    assert_done(all);
    found = outcome_by_id(id);
    assert_done(found);
    assert_ok(phl_outcome_free(found));
    assert_ok(phl_outcome_free(all));
    assert_code(phl_outcome_open(conn, id, &found), -ENOENT);
    assert_code(phl_outcome_open(conn, 0, &found), -ENOENT);
    assert_code(phl_outcome_open(conn, UINT64_MAX, &found), -ENOENT);
}

TEST(a_pending_composite_or_watch_goes_with_its_last_handle)
{
    phl_outcome gate = new_gate();
    phl_outcome watch;
    assert_ok(phl_watch(conn, NAME, PHL_NEXT, &watch));
    phl_outcome pending[] = {watch, ALL(gate, watch), ANY(gate), stop_of(gate)};
    phl_id ids[LENGTH(pending)];
    for (size_t i = 0; i < LENGTH(pending); i++) {
        ids[i] = id_of(pending[i]);
        assert_ok(phl_outcome_free(pending[i]));
    }
    assert_pending(gate);
    for (size_t i = 0; i < LENGTH(ids); i++)
        assert_code(phl_outcome_open(conn, ids[i], &watch), -ENOENT);
}

TEST(ids_are_never_reused)
{
    phl_id ids[300];
    for (size_t i = 0; i < LENGTH(ids); i++) {
        phl_outcome outcome = i % 2 ? RUN(nop) : combine(phl_all, NULL, 0);
        ids[i] = id_of(outcome);
        assert_done(outcome);
        assert_ok(phl_outcome_free(outcome));
        for (size_t earlier = 0; earlier < i; earlier++)
            assert_int_not_equal(ids[earlier], ids[i]);
    }
}

TEST(an_id_from_before_a_restart_finds_nothing)
{
    phl_outcome found;
    phl_id old = id_of(new_gate());
    uint64_t restart = time_on(CLOCK_REALTIME);
    restart_daemon("--workers=1");
    assert_true(old < restart);
    assert_true(id_of(new_gate()) >= restart);
    assert_code(phl_outcome_open(conn, old, &found), -ENOENT);
}
