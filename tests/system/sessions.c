/* The end of a session, and the detached jobs that outlive it. */
#include "tests/system/remote.h"

#include <unistd.h>

static void await_counts_of(const phl_status *start)
{
    await_condition(status()->sessions == start->sessions);
    await_condition(status()->jobs_unfinished == start->jobs_unfinished);
    await_condition(status()->values == start->values);
    await_condition(status()->store_bytes == start->store_bytes);
    await_condition(status()->plugins == start->plugins);
}

static void make_one_of_everything(void)
{
    phl_value parts[4];
    phl_buffer queued;
    phl_outcome watcher;
    phl_value x = new_zeros(1 << 20);
    phl_outcome gate = new_gate();
    hold(x, PHL_WRITE, NULL);
    assert_ok(phl_value_tile(x, 2, 2, 1, 1, parts, LENGTH(parts), NULL));
    assert_ok(phl_acquire(parts[0], PHL_READ, &queued, NULL));
    assert_ok(phl_publish(copy_of(x), NAME, NULL));
    assert_ok(phl_watch(conn, OTHER_NAME, PHL_NEXT, &watcher));
    RUN(nop, READS(new_alias(x, 0, 1, PHL_READ)), PHL_AFTER(ANY(gate, ALL(watcher))));
    RUN(claim, USES(x, PHL_WRITE | PHL_LAZY), PHL_TIMEOUT(PHL_MS(3600000)));
    RUN(descend, PHL_ARGS(((struct descent){10, true})), WRITES(new_text("lent")));
    RUN(fails, WRITES(new_text("failed")));
    for (int i = 0; i < 1000; i++)
        RUN(append, TEXT("x"), WRITES(parts[i % 4]));
    freeze();
}

TEST(all_that_only_a_killed_client_kept_alive_is_freed)
{
    phl_value mine = new_text("mine");
    phl_outcome gate = new_gate();
    phl_outcome job = RUN(look, READS(mine), PHL_AFTER(gate));
    const phl_status *start = status();
    pid_t client = start_client(make_one_of_everything);
    await_frozen(client);
    assert_true(status()->jobs_unfinished > 1000);
    assert_true(status()->store_bytes > start->store_bytes + (1 << 20));
    kill_process(client);
    await_counts_of(start);
    open_gate(gate);
    assert_result(job, "mine");
}

static void submit_without_end(void)
{
    phl_value shared = value_named(NAME);
    for (;;) {
        phl_value own = new_zeros(8);
        for (int i = 0; i < 50; i++)
            assert_ok(
                phl_outcome_free(RUN(increment, PHL_ACCESS(phl_write(own), phl_write(shared)))));
        assert_ok(phl_value_free(own));
    }
}

TEST(a_client_may_be_killed_at_any_moment)
{
    phl_value shared = new_tagged(NAME, NULL, "a number");
    const phl_status *start = status();
    for (uint64_t round = 0; round < 10; round++) {
        uint64_t finished = status()->jobs_finished;
        pid_t client = start_client(submit_without_end);
        await_condition(status()->jobs_finished >= finished + round * 100);
        kill_process(client);
        await_counts_of(start);
        assert_done(RUN(nop, USES(shared, PHL_WRITE | PHL_RECOVER)));
    }
}

static phl_job *orphan;

static void leave_jobs_and_an_external(void)
{
    submit_puppet(orphan, PHL_JOB(kernels.puppet, WRITES(value_named(NAME))));
    notes[0] = id_of(outcome_of(orphan));
    notes[1] = id_of(RUN(nop, READS(value_named(NAME))));
    notes[2] = id_of(new_gate());
    freeze();
}

TEST(its_jobs_are_canceled_by_the_ordinary_rules_and_its_externals_fail)
{
    phl_value x = new_tagged(NAME, NULL, "old");
    orphan = new_puppet();
    pid_t client = start_client(leave_jobs_and_an_external);
    await_frozen(client);
    await_step(orphan);
    phl_outcome theirs[] = {outcome_by_id(notes[0]), outcome_by_id(notes[1]),
                            outcome_by_id(notes[2])};
    phl_outcome reader = RUN(look, USES(x, PHL_READ | PHL_RECOVER));
    kill_process(client);
    assert_canceled(theirs[0]);
    assert_canceled(theirs[1]);
    assert_fails(theirs[2], -EOWNERDEAD);
    assert_true(phl_canceled(orphan));
    assert_waiting(reader);
    scribble(orphan, 0, "new");
    end_done(orphan);
    assert_result(reader, "new");
    assert_text(x, "ECANCELED");
}

static void acquire_in_the_noted_mode(void)
{
    phl_buffer buffer;
    assert_ok(phl_acquire(value_named(NAME), notes[0], &buffer, NULL));
    freeze();
}

static void kill_a_client_that_acquired(uint32_t mode)
{
    notes[0] = mode;
    pid_t client = start_client(acquire_in_the_noted_mode);
    await_frozen(client);
    kill_process(client);
    await_condition(status()->sessions == 1);
}

TEST(its_reads_are_released_a_granted_write_fails_and_a_queued_one_is_canceled)
{
    phl_value x = new_tagged(NAME, NULL, "x");
    kill_a_client_that_acquired(PHL_READ);
    assert_done(RUN(nop, WRITES(x)));

    kill_a_client_that_acquired(PHL_WRITE);
    assert_text(x, "EOWNERDEAD");

    phl_buffer held = hold(x, PHL_WRITE | PHL_RECOVER, NULL);
    kill_a_client_that_acquired(PHL_WRITE);
    assert_ok(phl_buffer_release(held));
    assert_text(x, "ECANCELED");
    assert_remains(x, "x");
}

enum {
    LAST_JOBS = 2000
};

static void submit_and_exit_at_once(void)
{
    phl_value x = value_named(NAME);
    void *data;
    phl_buffer buffer = hold(x, PHL_WRITE, &data);
    for (int i = 0; i < LAST_JOBS; i++)
        RUN(increment, WRITES(x), PHL_FLAGS(PHL_DETACHED));
    memset(data, 0, sizeof(uint64_t));
    assert_ok(phl_buffer_release(buffer));
}

TEST(a_session_ends_after_everything_that_it_had_sent)
{
    uint64_t count = 0;
    phl_value x = new_tagged(NAME, NULL, "a number");
    assert_ok(test_process_wait(start_client(submit_and_exit_at_once)));
    await_condition(status()->sessions == 1);
    assert_ok(phl_value_get(x, &count, sizeof count));
    assert_int_equal(count, LAST_JOBS);
}

static int lifeline[2];

static void exit_and_leave_the_socket_open(void)
{
    char byte;
    new_text("x");
    close(lifeline[1]);
    if (fork() == 0)
        _exit((int)read(lifeline[0], &byte, 1));
}

TEST(a_session_ends_with_its_process_also_if_a_child_has_the_socket)
{
    const phl_status *start = status();
    assert_ok(pipe(lifeline));
    assert_ok(test_process_wait(start_client(exit_and_leave_the_socket_open)));
    await_counts_of(start);
    close(lifeline[0]);
    close(lifeline[1]);
}

TEST(disconnecting_cancels_jobs_that_are_not_detached)
{
    phl_job *attached = await_step(PUPPET());
    phl_job *detached = await_step(PUPPET(PHL_FLAGS(PHL_DETACHED)));
    reconnect(0);
    await_condition(phl_canceled(attached));
    await_condition(status()->sessions == 1);
    assert_false(phl_canceled(detached));
}

static void leave_a_detached_job(void)
{
    submit_puppet(orphan,
                  PHL_JOB(kernels.puppet, WRITES(new_text("theirs")), PHL_FLAGS(PHL_DETACHED)));
    notes[0] = id_of(outcome_of(orphan));
}

TEST(a_detached_job_outlives_its_client_and_its_record_stays_until_it_is_forgotten)
{
    phl_job_info *info;
    const phl_status *start = status();
    orphan = new_puppet();
    assert_ok(test_process_wait(start_client(leave_a_detached_job)));
    await_condition(status()->sessions == 1);
    assert_string_equal(seen_by(orphan, 0), "theirs");
    assert_code(phl_forget(conn, notes[0]), -EBUSY);
    SPAWN(orphan, "chatter", NUMBER(1));
    end_step(orphan, phl_return(orphan, "result", 6));
    await_counts_of(start);

    for (int i = 0; i < 4 * 256 * 4; i++)
        assert_ok(phl_submit(conn, PHL_JOB(kernels.nop), NULL));
    assert_code(phl_finish(conn, PHL_FOREVER, NULL), PHL_DONE);
    phl_outcome job = outcome_by_id(notes[0]);
    assert_result(job, "result");
    assert_ok(phl_outcome_free(job));
    assert_string_equal(info_by_id(notes[0])->log, "line 00000\n");
    assert_int_equal(info_by_id(notes[0])->flags, PHL_DETACHED);
    assert_ok(phl_forget(conn, notes[0]));
    assert_code(phl_job_info_get(conn, notes[0], &info), -ENOENT);
    assert_code(phl_forget(conn, notes[0]), -ENOENT);
}

static void leave_a_detached_job_behind_one_that_is_not(void)
{
    phl_outcome attached = RUN(spin);
    notes[0] = id_of(attached);
    notes[1] = id_of(RUN(nop, PHL_AFTER(attached), PHL_FLAGS(PHL_DETACHED)));
}

TEST(a_detached_job_is_canceled_with_a_dependency_that_its_client_took_along)
{
    assert_ok(test_process_wait(start_client(leave_a_detached_job_behind_one_that_is_not)));
    const phl_error *error = error_of(outcome_by_id(notes[1]));
    assert_code(error->code, -ECANCELED);
    assert_int_equal(error->origin, notes[0]);
}

TEST(a_user_has_65536_records_of_detached_jobs)
{
    const phl_job_spec *spec = PHL_JOB(kernels.nop, PHL_FLAGS(PHL_DETACHED));
    phl_outcome first = submit(spec);
    for (int i = 2; i < 65536; i++)
        assert_ok(phl_submit(conn, spec, NULL));
    assert_ok(refusal_of(spec));
    assert_true(refusal_of(spec) < 0);
    await_phase(first, PHL_ENDED);
    assert_ok(phl_forget(conn, id_of(first)));
    assert_ok(refusal_of(spec));
}
