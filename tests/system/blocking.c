/* The flags of kernels: those that block, and those that only their plugin may spawn. */
#include "tests/system/remote.h"

enum {
    THREADS = 16
};

static int count_blocked(const phl_worker_info *info, void *count)
{
    *(int *)count += info->busy && strcmp(info->executor, "blocking") == 0;
    return 0;
}

TEST_WITH(blocking_kernels_hold_no_worker_and_are_bounded, "--workers=1")
{
    phl_job *jobs[THREADS];
    for (size_t i = 0; i < THREADS; i++) {
        jobs[i] = BLOCKER();
        assert_in_range(phl_worker(jobs[i]), 1, THREADS);
    }
    phl_job *extra = BLOCKER();
    assert_done(RUN(nop));
    int count = 0;
    assert_ok(phl_workers_list(conn, count_blocked, &count));
    assert_int_equal(count, THREADS);
    assert_code(info_of(outcome_of(extra))->phase, PHL_READY);
    unsigned freed = phl_worker(jobs[3]);
    end_done(jobs[3]);
    assert_int_equal(phl_worker(jobs[3] = extra), freed);
    for (size_t i = 0; i < THREADS; i++)
        end_done(jobs[i]);
}

TEST_WITH(a_session_gets_a_thread_although_another_holds_all, "--workers=1", "--blocking-threads=1")
{
    phl_job *first = await_step(BLOCKER());
    phl_job *second = BLOCKER();
    phl_connection *holder = conn;
    conn = connect_again(0);
    assert_ok(phl_plugin_load(conn, plugin_path("fixture"), trust));
    find_fixture_kernels();
    phl_job *others = BLOCKER();
    end_done(others);
    assert_done(outcome_of(others));
    at_test_end((void (*)(void *))phl_disconnect, conn);
    conn = holder;
    assert_code(info_of(outcome_of(second))->phase, PHL_READY);
    end_done(first);
    end_done(second);
}

TEST_WITH(a_job_that_will_never_start_waits_for_no_thread, "--workers=1", "--blocking-threads=1")
{
    phl_value text = new_text("a");
    phl_outcome gate = new_gate();
    phl_job *blocked = await_step(BLOCKER());
    phl_job *before = BLOCKER();
    phl_outcome queued = RUN(blocking_nop, READS(text));
    phl_job *behind = BLOCKER();
    phl_outcome waiting = RUN(blocking_nop, READS(text), PHL_AFTER(gate));
    RUN(blocking_nop, READS(text), PHL_AFTER(queued));
    await_phase(queued, PHL_READY);
    assert_code(phl_cancel(queued), PHL_BEFORE_START);
    assert_code(phl_cancel(waiting), PHL_BEFORE_START);
    assert_done(RUN(append, TEXT("b"), WRITES(text)));
    end_done(blocked);
    end_done(before);
    end_done(behind);
}

TEST_WITH(a_cancel_may_meet_the_thread_that_takes_the_job, "--workers=2", "--blocking-threads=2")
{
    phl_value text = new_text("a");
    phl_outcome jobs[8];
    for (int round = 0; round < 30; round++) {
        for (size_t i = 0; i < LENGTH(jobs); i++)
            jobs[i] = RUN(blocking_nop, READS(text));
        for (size_t i = 0; i < LENGTH(jobs); i++) {
            phl_outcome job = jobs[i * 3 % LENGTH(jobs)];
            assert_fails(job, phl_cancel(job) == PHL_AFTER_END ? 0 : -ECANCELED);
        }
    }
    assert_done(RUN(append, TEXT("b"), WRITES(text)));
}

TEST_WITH(each_job_of_a_family_runs_where_its_own_kernel_belongs, "--workers=1")
{
    phl_value text = new_text("");
    phl_job *parent = BLOCKER(WRITES(text));
    phl_job *child = CHILD_PUPPET(parent, WRITES(phl_held(0)));
    assert_int_equal(phl_worker(child), 0);
    SPAWN(child, "append", TEXT("a"), WRITES(phl_held(0)));
    end_done(child);
    end_step(parent, phl_await_buffer(parent, 0));
    assert_true(phl_worker(parent) > 0);
    assert_string_equal(seen_by(parent, 0), "a");
    end_done(parent);
    assert_done(RUN(append, TEXT("b"), WRITES(text)));
    assert_text(text, "ab");
}

TEST_WITH(a_blocking_step_is_no_long_step, "--workers=1", "--long-step=0.002")
{
    phl_job *blocked = await_step(BLOCKER());
    phl_job *hog = await_step(PUPPET());
    await_condition(info_of(outcome_of(hog))->long_step > 0);
    assert_int_equal(info_of(outcome_of(blocked))->long_step, 0);
    end_done(hog);
    end_done(blocked);
}

TEST(a_thread_that_starts_during_a_trace_is_traced)
{
    phl_trace_page *page;
    assert_ok(phl_trace_start(conn, 0));
    phl_job *job = BLOCKER();
    unsigned thread = phl_worker(job);
    assert_in_range(thread, 4, 4 + THREADS - 1);
    end_done(job);
    assert_done(outcome_of(job));
    assert_ok(phl_trace_read(conn, &page));
    assert_true(page->step_count == 1 && page->steps[0]->worker == thread);
    phl_trace_page_free(page);
}

static int find_helper(const phl_kernel_info *info, void *context)
{
    (void)context;
    assert_int_equal(info->blocking, strstr(info->name, "fixture.blocking_") != NULL);
    return strcmp(info->name, "fixture.helper") == 0;
}

TEST(a_kernel_for_children_alone_is_hidden_from_clients)
{
    phl_kernel kernel;
    assert_code(phl_kernel_find(conn, "fixture.helper", &kernel), -ENOENT);
    assert_ok(phl_kernels_list(conn, find_helper, NULL));
    phl_job *parent = PUPPET();
    phl_outcome child = SPAWN(parent, "helper", PHL_LABEL("spawned"));
    end_step(parent, phl_await(parent, child));
    assert_code(phl_peek(parent, child), PHL_DONE);
    end_done(parent);
}
