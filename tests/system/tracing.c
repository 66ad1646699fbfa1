/* Traces of steps and of the jobs that end. */
#include "tests/system/remote.h"

#include <time.h>
#include <unistd.h>

struct totals {
    size_t steps, jobs, children;
    uint64_t lost;
    uint64_t free_from[4]; /* the end of each worker's last step */
};

static const phl_trace_page *next_page(void)
{
    phl_trace_page *page;
    assert_ok(phl_trace_read(conn, &page));
    at_test_end((void (*)(void *))phl_trace_page_free, page);
    return page;
}

static struct totals read_all(void)
{
    struct totals totals = {0};
    for (bool more = true; more;) {
        phl_trace_page *page;
        assert_ok(phl_trace_read(conn, &page));
        for (size_t i = 0; i < page->step_count; i++) {
            const phl_trace_step *step = page->steps[i];
            assert_in_range(step->worker, 0, LENGTH(totals.free_from) - 1);
            assert_true(step->start >= totals.free_from[step->worker]);
            totals.free_from[step->worker] = step->start + step->duration;
        }
        for (size_t i = 0; i < page->job_count; i++) {
            assert_code(page->jobs[i]->phase, PHL_ENDED);
            totals.children += page->jobs[i]->parent != 0;
        }
        totals.steps += page->step_count;
        totals.jobs += page->job_count;
        totals.lost += page->lost;
        more = page->step_count + page->job_count > 0;
        phl_trace_page_free(page);
    }
    return totals;
}

TEST(a_trace_has_each_step_with_its_worker_and_time)
{
    assert_done(RUN(nop));
    assert_ok(phl_trace_start(conn, 0));
    assert_true(status()->tracing);
    uint64_t before = time_on(CLOCK_MONOTONIC);
    phl_job *job = await_step(PUPPET(PHL_LABEL("traced")));
    uint64_t inside = time_on(CLOCK_MONOTONIC);
    unsigned worker = phl_worker(job);
    uint64_t held = time_on(CLOCK_MONOTONIC) - inside;
    end_done(job);
    assert_done(outcome_of(job));
    uint64_t after = time_on(CLOCK_MONOTONIC);
    assert_ok(phl_trace_stop(conn));
    assert_false(status()->tracing);
    assert_done(RUN(nop));

    const phl_trace_page *page = next_page();
    assert_true(page->step_count == 1 && page->job_count == 0 && page->lost == 0);
    const phl_trace_step *step = page->steps[0];
    assert_int_equal(step->job, id_of(outcome_of(job)));
    assert_string_equal(step->kernel, "fixture.puppet");
    assert_string_equal(step->label, "traced");
    assert_true(step->worker == worker && step->pid == (uint32_t)getpid());
    assert_in_range(step->start, before, inside);
    assert_in_range(step->duration, held, after - step->start);
    assert_int_equal(next_page()->step_count, 0);
}

TEST(a_trace_of_jobs_has_children_and_those_that_never_ran)
{
    assert_ok(phl_trace_start(conn, PHL_TRACE_JOBS));
    phl_outcome failed = RUN(fails);
    assert_fails(RUN(nop, PHL_AFTER(failed)), -EDOM);
    assert_int_equal(number_of(RUN(fibonacci, NUMBER(10))), 55);
    assert_code(phl_finish(conn, PHL_FOREVER, NULL), PHL_DONE);
    struct totals totals = read_all();
    assert_true(totals.jobs == 179 && totals.children == 176 && totals.lost == 0);
    assert_true(totals.steps >= 178);
    RUN(fibonacci, NUMBER(10)); /* left unread, for the end of the session to free */
}

TEST_WITH(what_does_not_fit_is_counted, "--workers=1")
{
    if (!trust || !with_rings) /* once is enough, as it takes a while */
        skip();
    assert_ok(phl_trace_start(conn, 0));
    for (int i = 0; i < (1 << 17) + 100; i++)
        assert_ok(phl_submit(conn, PHL_JOB(kernels.nop), NULL));
    assert_code(phl_finish(conn, PHL_FOREVER, NULL), PHL_DONE);
    struct totals totals = read_all();
    assert_int_equal(totals.steps, 1 << 17);
    assert_int_equal(totals.lost, 100);
}

TEST(one_session_traces_at_a_time)
{
    phl_trace_page *page;
    phl_connection *other = connect_again(0);
    assert_code(phl_trace_start(conn, 1 << 20), -EINVAL);
    assert_ok(phl_trace_start(other, 0));
    assert_code(phl_trace_start(conn, 0), -EBUSY);
    assert_code(phl_trace_read(conn, &page), -ENOENT);
    assert_code(phl_trace_stop(conn), -ENOENT);
    assert_done(RUN(nop));
    phl_disconnect(other);
    await_condition(!status()->tracing);
    assert_ok(phl_trace_start(conn, 0));
    assert_int_equal(next_page()->step_count, 0);
}
