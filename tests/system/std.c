/* The built-in plugin, and the timers that it is built on. */
#include "tests/system/remote.h"

#include <time.h>

#define STD(name, ...) submit(PHL_JOB(kernel_named("std." name), __VA_ARGS__))
#define MS(count) PHL_ARGS((uint32_t){count})
#define TEXT_FIELD(size, text) PHL_ARGS_AT((char[size]){text}, size)

enum {
    HOUR = 3600000
};

TEST(a_timer_is_never_early_and_ends_with_a_cancel_or_with_its_job)
{
    phl_outcome soon;
    phl_outcome late;
    phl_job *job = PUPPET();
    assert_code(phl_timer_new(job, -1, &soon), -EINVAL);
    assert_ok(phl_timer_new(job, INT64_MAX, &late));
    uint64_t start = time_on(CLOCK_MONOTONIC);
    assert_ok(phl_timer_new(job, PHL_MS(5), &soon));
    end_step(job, phl_await(job, SPAWN(job, "nop", PHL_AFTER(soon))));
    assert_code(phl_peek(job, soon), PHL_DONE);
    assert_true(time_on(CLOCK_MONOTONIC) - start >= PHL_MS(5));
    assert_code(phl_peek(job, late), PHL_PENDING);
    assert_code(phl_cancel_child(job, late), PHL_BEFORE_START);
    assert_ok(phl_timer_new(job, PHL_MS(HOUR), &late));
    end_done(job);
    assert_done(outcome_of(job));
}

TEST_WITH(sleepers_hold_no_worker, "--workers=1")
{
    phl_outcome sleepers[100];
    for (size_t i = 0; i < LENGTH(sleepers); i++)
        sleepers[i] = STD("sleep", MS(HOUR));
    uint64_t start = time_on(CLOCK_MONOTONIC);
    assert_done(STD("sleep", MS(5)));
    assert_true(time_on(CLOCK_MONOTONIC) - start >= PHL_MS(5));
    await_condition(strstr(info_of(sleepers[0])->waits_for, "timer"));
    assert_code(phl_cancel(sleepers[0]), PHL_AFTER_START);
    assert_done(stop_of(sleepers[0]));
    assert_fails(STD("sleep", MS(HOUR), PHL_TIMEOUT(1)), -ETIMEDOUT);
}

TEST_WITH(a_sleep_ends_under_the_debug_scheduler, "--scheduler=debug")
{
    assert_done(STD("sleep", MS(1)));
}

TEST(spin_reports_progress_and_obeys_a_cancel)
{
    phl_outcome brief = STD("spin", MS(3), PHL_FLAGS(PHL_TIMED));
    assert_done(brief);
    assert_true(info_of(brief)->run_time >= PHL_MS(3) && info_of(brief)->progress_done == 3);
    phl_outcome endless = STD("spin", MS(HOUR));
    await_condition(info_of(endless)->progress_done > 0);
    assert_int_equal(info_of(endless)->progress_total, HOUR);
    assert_code(phl_cancel(endless), PHL_AFTER_START);
    assert_done(stop_of(endless));
}

TEST(append_copy_fail_and_noop)
{
    phl_value text = new_blank();
    phl_value copy = new_text("longer than the source");
    STD("append", TEXT_FIELD(2048, ""), WRITES(text));
    STD("copy", PHL_ACCESS(phl_read(text), phl_overwrite(copy)));
    assert_text(copy, "");
    STD("append", TEXT_FIELD(2048, "ab"), WRITES(text));
    STD("append", TEXT_FIELD(2048, "c"), WRITES(text));
    STD("copy", PHL_ACCESS(phl_read(text), phl_overwrite(copy)));
    phl_outcome failed = STD("fail", TEXT_FIELD(1024, "100%s"), WRITES(text));
    assert_fails(STD("noop", READS(text)), -EIO);
    assert_string_equal(error_of(failed)->message, "100%s");
    assert_text(copy, "abc");
    assert_fails(STD("append", TEXT_FIELD(2048, "d"), WRITES(new_alias(copy, 0, 1, PHL_WRITE))),
                 -EPERM);
}

TEST(copy_leaves_its_target_alone_if_it_has_no_source)
{
    phl_value target = new_text("precious");
    phl_access lazy = phl_use(new_text("x"), PHL_READ | PHL_LAZY);
    assert_fails(STD("copy", PHL_ACCESS(lazy, phl_overwrite(target))), -ENODATA);
    assert_remains(target, "precious");
}

TEST_WITH(spin_lets_other_jobs_run, "--workers=1")
{
    phl_outcome endless = STD("spin", MS(HOUR));
    await_condition(info_of(endless)->started);
    assert_done(RUN(nop));
}

TEST(copy_takes_tiles_row_by_row)
{
    phl_value tall[2];
    phl_value wide[2];
    phl_value target = new_text("............");
    assert_ok(phl_value_tile(new_text("ab.cd.ef."), 3, 3, 3, 2, tall, 2, NULL));
    assert_ok(phl_value_tile(target, 2, 6, 2, 3, wide, 2, NULL));
    STD("copy", PHL_ACCESS(phl_read(tall[0]), phl_overwrite(wide[1])));
    assert_text(target, "...abc...def");
}

TEST(it_cannot_be_unloaded)
{
    assert_code(phl_plugin_unload(conn, "std"), -EINVAL);
    assert_contains(phl_last_error(), "built in");
    assert_done(STD("noop", PHL_LABEL("still there")));
}
