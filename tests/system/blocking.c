/* The flags of kernels: those that block, and those that only their plugin may spawn. */
#include "tests/system/remote.h"

#define BLOCKER(...) submit_puppet(new_puppet(), PHL_JOB(kernels.blocking_puppet, __VA_ARGS__))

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
    end_done(job);
    assert_done(outcome_of(job));
    assert_ok(phl_trace_read(conn, &page));
    assert_true(page->step_count == 1 && page->steps[0]->worker == 4);
    phl_trace_page_free(page);
}

static int find_helper(const phl_kernel_info *info, void *context)
{
    (void)context;
    assert_int_equal(info->blocking, strcmp(info->name, "fixture.blocking_puppet") == 0);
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
