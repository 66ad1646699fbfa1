/* Each daemon or host must load LLVM, which is slow. So a TEST here is a series of checks. */
#include "examples/devices/axpy.h"
#include "tests/devices/probe.h"
#include "tests/system/shorthand.h"

#include <stdio.h>

enum {
    COUNT = 1003,
};

static phl_kernel on_cpu, on_device, held, opener, references;

/* The environment of the daemons */

static char cache[] = "/tmp/phalanstery-pocl-XXXXXX";

static void add_option(const char *variable, const char *option)
{
    const char *others = getenv(variable);
    char *all;
    if (asprintf(&all, "%s:%s", others ? others : "", option) < 0)
        abort();
    setenv(variable, all, 1);
    free(all);
}

__attribute__((constructor)) static void confine_opencl(void)
{
    if (!mkdtemp(cache))
        abort();
    setenv("POCL_CACHE_DIR", cache, 1);
    setenv("POCL_DEVICES", "pthread", 1);
    setenv("POCL_MAX_PTHREAD_COUNT", "2", 1);
    setenv("POCL_WORK_GROUP_SPECIALIZATION", "0", 1); /* or it compiles again for each size */
    setenv("OCL_ICD_VENDORS", "pocl.icd", 1);
    /* LLVM gives a thread a signal stack from malloc(), which ASan would unmap as its own. */
    add_option("ASAN_OPTIONS", "use_sigaltstack=0");
    const char *source = getenv("PHL_TEST_SRCDIR");
    char leaks[PATH_MAX + 64];
    snprintf(leaks, sizeof leaks, "print_suppressions=0:suppressions='%s/tests/devices/leaks.supp'",
             source ? source : ".");
    add_option("LSAN_OPTIONS", leaks);
    /* PoCL locks pairs of its events in either order. */
    add_option("TSAN_OPTIONS", "detect_deadlocks=0");
}

__attribute__((destructor)) static void remove_cache(void)
{
    test_folder_remove(cache);
}

/* Shorthand */

static void load(const char *relative)
{
    char path[PATH_MAX];
    if (!with_rings)
        skip(); /* the transport has no part in this */
    assert_ok(phl_plugin_load(conn, test_build_path(path, relative), trust));
}

static void load_example(void)
{
    load("examples/devices/.libs/cpu.so");
    load("examples/devices/.libs/opencl.so");
    on_cpu = kernel_named("cpu.axpy");
    on_device = kernel_named("opencl.axpy");
}

/* The numbers 0, step, 2 * step and so on. */
static phl_value ramp(size_t count, float step)
{
    float *numbers = scratch_memory((count + 1) * sizeof *numbers);
    for (size_t i = 0; i < count; i++)
        numbers[i] = (float)i * step;
    phl_value value;
    assert_ok(phl_value_from(conn, numbers, count * sizeof *numbers, &value));
    return value;
}

static void assert_ramp(phl_value value, size_t count, float step)
{
    void *data;
    phl_buffer buffer = hold(value, PHL_READ | PHL_RECOVER, &data);
    for (size_t i = 0; i < count; i++)
        assert_float_equal(((float *)data)[i], (float)i * step, 0);
    assert_ok(phl_buffer_release(buffer));
}

static phl_outcome axpy(phl_kernel kernel, float a, phl_value x, phl_value y)
{
    return submit(PHL_JOB(kernel, PHL_ARGS(a), PHL_ACCESS(phl_read(x), phl_write(y))));
}

/* The example's plugin */

static void results_are_those_of_the_cpu(phl_kernel kernel)
{
    static const size_t counts[] = {1, COUNT, 1 << 16};
    for (size_t i = 0; i < LENGTH(counts); i++) {
        phl_value y = ramp(counts[i], 3);
        assert_done(axpy(kernel, -0.25F, ramp(counts[i], 2), y));
        assert_ramp(y, counts[i], 2.5F);
    }
}

static void empty_values_work_and_misfits_do_not(phl_kernel kernel)
{
    assert_done(axpy(kernel, 1, ramp(0, 0), ramp(0, 0)));
    assert_done(axpy(kernel, 1, ramp(0, 0), new_blank()));
    assert_fails(axpy(kernel, 1, new_zeros(6), new_zeros(6)), -EINVAL);
    phl_outcome misfit = axpy(kernel, 1, ramp(2, 1), ramp(3, 1));
    assert_fails(misfit, -EINVAL);
    assert_contains(error_of(misfit)->message, "not 8 and 12 bytes");
}

static void a_tile_leaves_its_neighbours_alone(phl_kernel kernel)
{
    static const float expected[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 14, 12, 13, 20, 22};
    const size_t row = 4 * sizeof(float);
    phl_value y = ramp(16, 1);
    phl_value x_tiles[4];
    phl_value y_tiles[4];
    assert_ok(phl_value_tile(ramp(16, 1), 4, row, 2, row / 2, x_tiles, 4, NULL));
    assert_ok(phl_value_tile(y, 4, row, 2, row / 2, y_tiles, 4, NULL));
    assert_done(axpy(kernel, 1, x_tiles[1], y_tiles[3]));
    assert_memory_equal(text_in(y, PHL_READ), expected, sizeof expected);
    assert_fails(axpy(kernel, 1, x_tiles[0], ramp(4, 1)), -EINVAL);
}

static void device_and_cpu_take_turns(void)
{
    phl_value x = ramp(COUNT, 1);
    phl_value y = ramp(COUNT, 0);
    for (int round = 0; round < 8; round++) {
        axpy(on_device, 1, x, y);
        axpy(on_cpu, 1, y, x);
    }
    assert_ramp(y, COUNT, 987);
    assert_ramp(x, COUNT, 1597);
}

static void many_jobs_share_an_input(void)
{
    phl_value x = ramp(COUNT, 1);
    phl_value ys[100];
    for (size_t i = 0; i < LENGTH(ys); i++)
        axpy(on_device, (float)i, x, ys[i] = ramp(COUNT, 1));
    for (size_t i = 0; i < LENGTH(ys); i++)
        assert_ramp(ys[i], COUNT, (float)i + 1);
}

TEST(the_example_computes_on_the_device)
{
    load_example();
    for (int i = 0; i < 2; i++) {
        results_are_those_of_the_cpu(i ? on_device : on_cpu);
        empty_values_work_and_misfits_do_not(i ? on_device : on_cpu);
        a_tile_leaves_its_neighbours_alone(i ? on_device : on_cpu);
    }
    device_and_cpu_take_turns();
    many_jobs_share_an_input();

    /* The old version unloads with the connection, while the driver's threads live on. */
    reconnect(0);
    load_example();
    results_are_those_of_the_cpu(on_device);
}

/* Work that is held back */

struct parked {
    phl_outcome job;
    phl_value x;
    phl_value y;
};

/* Returns once a job that adds a ramp of 1 to one of 2 waits for the device. */
static struct parked park(uint32_t gate, enum flaw flaw, int64_t timeout)
{
    const struct held_args args = {gate, flaw};
    struct parked parked = {.x = ramp(COUNT, 1), .y = ramp(COUNT, 2)};
    parked.job = submit(PHL_JOB(held, PHL_ARGS(args), PHL_TIMEOUT(timeout),
                                PHL_ACCESS(phl_read(parked.x), phl_write(parked.y))));
    await_condition(info_of(parked.job)->progress_done == 1);
    return parked;
}

static void set_gate(uint32_t gate, int32_t status)
{
    const struct open_args args = {gate, status};
    assert_done(submit(PHL_JOB(opener, PHL_ARGS(args))));
}

/* Shows that the job holds both buffers, and not the only worker, until its gate opens. */
static void assert_holds_until_opened(struct parked parked, uint32_t gate)
{
    phl_outcome stop = stop_of(parked.job);
    phl_outcome writer = RUN(nop, WRITES(parked.x));
    phl_outcome reader = RUN(nop, USES(parked.y, PHL_READ | PHL_RECOVER));
    for (int i = 0; i < 4; i++)
        results_are_those_of_the_cpu(on_cpu);
    assert_pending(stop);
    assert_pending(writer);
    assert_pending(reader);
    set_gate(gate, 0);
    assert_done(ALL(stop, writer, reader));
}

static void a_parked_job_holds_its_buffers_and_no_worker(void)
{
    struct parked parked = park(0, NO_FLAW, 0);
    await_phase(parked.job, PHL_WAITING);
    assert_holds_until_opened(parked, 0);
    assert_done(parked.job);
    assert_ramp(parked.y, COUNT, 3);
}

static void jobs_end_out_of_order(void)
{
    struct parked parked[PROBE_GATES];
    for (uint32_t i = 0; i < PROBE_GATES; i++)
        parked[i] = park(i, NO_FLAW, 0);
    for (uint32_t i = PROBE_GATES; i-- > 0;) {
        assert_pending(parked[i].job);
        set_gate(i, 0);
        assert_done(parked[i].job);
        assert_ramp(parked[i].y, COUNT, 3);
    }
}

static void a_canceled_job_outlasts_the_device(void)
{
    struct parked parked = park(0, NO_FLAW, 0);
    assert_code(phl_cancel(parked.job), PHL_AFTER_START);
    assert_canceled(parked.job);
    assert_holds_until_opened(parked, 0);
    assert_canceled(RUN(nop, READS(parked.y)));
    assert_ramp(parked.y, COUNT, 3);
}

static void a_job_that_timed_out_outlasts_the_device(void)
{
    struct parked parked = park(0, NO_FLAW, PHL_MS(1));
    assert_fails(parked.job, -ETIMEDOUT);
    assert_holds_until_opened(parked, 0);
    assert_ramp(parked.y, COUNT, 3);
}

static void assert_error_travels(struct parked parked, int code, const char *cause)
{
    assert_fails(parked.job, code);
    assert_contains(error_of(parked.job)->message, cause);
    phl_outcome dependent = axpy(on_cpu, 1, parked.y, parked.x);
    assert_fails(dependent, code);
    assert_origin(dependent, parked.job);
    assert_ramp(parked.y, COUNT, 2);
}

/* The copies to the device have been enqueued by then. */
static void a_job_that_fails_half_way_outlasts_the_device(enum flaw flaw, int code,
                                                          const char *cause)
{
    struct parked parked = park(0, flaw, 0);
    assert_holds_until_opened(parked, 0);
    assert_error_travels(parked, code, cause);
}

static void a_failed_event_fails_its_job_alone(void)
{
    struct parked spoiled = park(0, NO_FLAW, 0);
    struct parked spared = park(1, NO_FLAW, 0);
    set_gate(0, -5);
    assert_error_travels(spoiled, -EIO, "the device failed in the gate");
    set_gate(1, 0);
    assert_done(spared.job);
    assert_ramp(spared.y, COUNT, 3);
}

static void a_canceled_job_stops_if_its_event_fails(void)
{
    struct parked parked = park(0, NO_FLAW, 0);
    assert_code(phl_cancel(parked.job), PHL_AFTER_START);
    set_gate(0, -5);
    assert_done(stop_of(parked.job));
    assert_canceled(parked.job);
}

TEST_WITH(work_that_is_held_back, "--workers=1", "--grace=100")
{
    static const struct {
        enum flaw flaw;
        int code;
        const char *cause;
    } flaws[] = {
        {BAD_SOURCE, -ENOEXEC, "does not build (CL_BUILD_PROGRAM_FAILURE, -11)"},
        {BAD_SOURCE, -ENOEXEC, "undeclared identifier 'no_such_name'"},
        {BAD_NAME, -EINVAL, "kernel absent (CL_INVALID_KERNEL_NAME"},
        {BAD_ARGUMENT, -EINVAL, "cannot set argument 0 of axpy (CL_INVALID_ARG_SIZE"},
        {MISSING_ARGUMENT, -EINVAL, "cannot enqueue axpy (CL_INVALID_KERNEL_ARGS"},
        {HUGE_BUFFER, -ENOMEM, "no room for 1152921504606846976 bytes"},
        {MANY_BUFFERS, -EIO, "at most 16 OpenCL buffers"},
        {MANY_COMMANDS, -EIO, "at most 32 OpenCL commands"},
    };
    load("examples/devices/.libs/cpu.so");
    load("tests/devices/.libs/probe.so");
    on_cpu = kernel_named("cpu.axpy");
    held = kernel_named("probe.held");
    opener = kernel_named("probe.open");
    references = kernel_named("probe.references");
    uint64_t at_first = number_of(submit(PHL_JOB(references)));

    a_parked_job_holds_its_buffers_and_no_worker();
    jobs_end_out_of_order();
    a_canceled_job_outlasts_the_device();
    a_job_that_timed_out_outlasts_the_device();
    for (size_t i = 0; i < LENGTH(flaws); i++)
        a_job_that_fails_half_way_outlasts_the_device(flaws[i].flaw, flaws[i].code, flaws[i].cause);
    a_failed_event_fails_its_job_alone();
    a_canceled_job_stops_if_its_event_fails();

    /* The two programs stay. The driver lets go of the rest a moment after the last callback. */
    await_condition(number_of(submit(PHL_JOB(references))) == at_first + 2);
}
