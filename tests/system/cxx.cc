/* The headers and their macros in C++17, kernels that throw, and states that are objects. */
#include "tests/system/shorthand.h"

static phl_kernel cxx_kernel(const char *name)
{
    phl_kernel kernel;
    assert_ok(phl_plugin_load(conn, plugin_path("cxx"), trust));
    assert_ok(phl_kernel_find(conn, name, &kernel));
    return kernel;
}

TEST(a_client_scales_and_sums)
{
    const double samples[] = {1, 2, 3};
    const double factor = 2.5;
    double result = 0;
    phl_value x;
    phl_value total = new_blank();
    assert_ok(phl_value_from(conn, samples, sizeof samples, &x));
    submit(PHL_JOB(cxx_kernel("cxx.scale"), PHL_ARGS(factor), PHL_ACCESS(phl_write(x))));
    phl_outcome parent = submit(PHL_JOB(cxx_kernel("cxx.quadruple"), PHL_ACCESS(phl_write(x))));
    submit(PHL_JOB(cxx_kernel("cxx.sum"), PHL_ACCESS(phl_read(x), phl_overwrite(total))));
    assert_ok(phl_value_get(total, &result, sizeof result));
    assert_true(result == 60);
    assert_int_equal(number_of(parent), 3);
}

TEST(the_parts_of_a_job_come_in_any_order)
{
    const phl_outcome gates[] = {new_gate(), new_gate()};
    const phl_access accesses[] = {phl_write(new_text("x"))};
    phl_outcome listed = RUN(append, PHL_FLAGS(PHL_RUN_ANYWAY), PHL_AFTER(gates[0], gates[1]),
                             PHL_PRIORITY(PHL_PRIORITY_LOW), PHL_ACCESS_AT(accesses, 1),
                             PHL_LABEL("label"), PHL_ARGS_AT("y", 1), PHL_EXECUTOR("default"));
    phl_outcome arrayed = RUN(spin, PHL_TIMEOUT(PHL_MS(1)), PHL_AFTER_AT(gates, 1));
    assert_string_equal(info_of(listed)->label, "label");
    assert_code(info_of(listed)->priority, PHL_PRIORITY_LOW);
    assert_waiting(arrayed);
    open_gate(gates[0]);
    assert_fails(arrayed, -ETIMEDOUT);
    assert_waiting(listed);
    phl_cancel(gates[1]);
    assert_text(accesses[0].value, "xy");
    assert_fails(RUN(nop, PHL_EXECUTOR("elsewhere")), -ENOENT);
}

TEST(declarations_are_checked)
{
    const double factor = 2;
    phl_kernel scale = cxx_kernel("cxx.scale");
    assert_fails(submit(PHL_JOB(scale, WRITES(new_zeros(8)))), -EINVAL);
    assert_fails(submit(PHL_JOB(scale, PHL_ARGS(factor))), -EINVAL);
}

TEST(one_expression_may_have_any_values_of_a_step)
{
    phl_kernel kernel = cxx_kernel("cxx.count_to_two");
    phl_outcome job = submit(PHL_JOB(kernel, PHL_FLAGS(PHL_TIMED)));
    assert_done(job);
    assert_int_equal(info_of(job)->steps, 2);
    assert_fails(submit(PHL_JOB(kernel, TEXT("x"))), -E2BIG);
}

TEST(an_exception_becomes_the_error_of_its_job)
{
    const struct {
        const char *kind;
        int code;
        const char *message;
    } cases[] = {{"runtime", -EIO, "100% thrown"},
                 {"memory", -ENOMEM, "bad_alloc"},
                 {"errno", -ENOLINK, "a call"},
                 {"future", -EIO, "state"},
                 {"number", -EIO, "no std::exception"}};
    phl_kernel throws = cxx_kernel("cxx.throws");
    for (const auto &expected : cases) {
        const phl_error *error = error_of(submit(PHL_JOB(throws, TEXT(expected.kind))));
        assert_code(error->code, expected.code);
        assert_contains(error->message, expected.message);
        assert_string_equal(error->kernel, "cxx.throws");
    }
}

TEST(an_exception_from_cleanup_fails_the_job_and_is_logged)
{
    phl_kernel throws = cxx_kernel("cxx.throws");
    assert_contains(error_of(submit(PHL_JOB(throws)))->message, "untidy");
    phl_outcome failed = submit(PHL_JOB(throws, TEXT("errno")));
    assert_fails(failed, -ENOLINK);
    assert_contains(info_of(failed)->log, "untidy");
}

TEST(a_state_is_constructed)
{
    assert_int_equal(number_of(submit(PHL_JOB(cxx_kernel("cxx.array")))), 7);
    assert_int_equal(number_of(submit(PHL_JOB(cxx_kernel("cxx.map")))), 3);
}

/* C and D are the constructor and the destructor, digits are steps, h is the hook and k a child. */
static const char *events_of(phl_outcome job)
{
    assert_done(stop_of(job));
    return result_of(submit(PHL_JOB(kernel_named("cxx.take_events"))));
}

TEST(a_state_is_destroyed_once_however_its_job_ends)
{
    const struct {
        const char *kernel;
        const char *ending;
        int code;
        const char *events;
    } cases[] = {
        {"cxx.plain", "done", 0, "C12D"},
        {"cxx.plain", "fail", -EDOM, "C12D"},
        {"cxx.plain", "throw", -EIO, "C12D"},
        {"cxx.plain", "quit", -ECANCELED, "C12D"},
        {"cxx.plain", "terminate", -EFAULT, "C12D"},
        {"cxx.plain", "spawn", 0, "C12kD"},
        {"cxx.hook_first", "spawn", 0, "C12khD"},
        {"cxx.hook_last", "throw", -EIO, "C12hD"},
        {"cxx.hook_throws", "done", -EIO, "C12D"},
        {"cxx.over_aligned", "done", 0, "C12hD"},
        {"cxx.over_aligned", "spawn", 0, "C12khD"},
        {"cxx.over_aligned", "overrun", -EFAULT, "C12hD"},
        {"cxx.never_made", "done", -EDOM, "CD"}, /* C++ itself destroys the base class */
        {"cxx.never_unmade", "done", -ERANGE, "C12D"},
    };
    cxx_kernel("cxx.plain");
    for (const auto &expected : cases) {
        phl_outcome job = submit(PHL_JOB(kernel_named(expected.kernel), TEXT(expected.ending)));
        assert_code(code_of(job), expected.code);
        assert_string_equal(events_of(job), expected.events);
    }
}

TEST(a_state_is_destroyed_after_a_cancel_and_a_job_that_never_starts_has_none)
{
    cxx_kernel("cxx.plain");
    for (const char *name : {"cxx.hook_first", "cxx.over_aligned"}) {
        phl_kernel kernel = kernel_named(name);
        phl_outcome job = submit(PHL_JOB(kernel, TEXT("wait")));
        await_condition(strstr(info_of(job)->log, "waiting"));
        assert_code(phl_cancel(job), PHL_AFTER_START);
        assert_string_equal(events_of(job), "C12hD");

        job = submit(PHL_JOB(kernel, PHL_AFTER(new_gate())));
        assert_code(phl_cancel(job), PHL_BEFORE_START);
        assert_string_equal(events_of(job), "");
        assert_string_equal(events_of(submit(PHL_JOB(kernel, READS(new_blank())))), "");
    }
}

TEST(an_exception_from_init_fails_the_load)
{
    setenv("PHL_TEST_INIT_THROWS", "1", 1);
    restart_daemon("--workers=1");
    const int error = load_plugin(plugin_path("cxx"), trust);
    unsetenv("PHL_TEST_INIT_THROWS");
    assert_code(error, -EIO);
}
