/* The CUDA example's helper in a real daemon, on a fake runtime. No test here uses a GPU. */
#include "tests/devices/fake_cuda.h"
#include "tests/system/accidents.h"

#include <unistd.h>

FENCED_ALREADY

/* Values of cudaError_t. The fake names each by its number. */
enum {
    INVALID_VALUE = 1,
    MEMORY_ALLOCATION = 2,
    NO_DEVICE = 100,
    ILLEGAL_ADDRESS = 700,
    OUT_OF_RESOURCES = 701,
};
static const int fatal_errors[] = {226, 700, 702, 710, 714, 715, 716, 717, 718, 719, 721, 810, 911};

static const struct fake_script healthy;

static void load(uint32_t flags)
{
    char path[PATH_MAX];
    if (access(test_build_path(path, "tests/devices/.libs/fake_cuda.so"), F_OK) < 0)
        skip(); /* configure found no nvcc */
    assert_ok(load_plugin(path, flags));
}

static phl_outcome run(const char *kernel, struct fake_script script, phl_value value)
{
    return submit(PHL_JOB(kernel_named(kernel), PHL_ARGS(script), WRITES(value)));
}

static phl_outcome increment(struct fake_script script)
{
    return run("fake.increment", script, new_text("abc"));
}

static struct fake_census census(void)
{
    struct fake_census found;
    phl_outcome job = submit(PHL_JOB(kernel_named("fake.census")));
    assert_done(job);
    memcpy(&found, result_of(job), sizeof found);
    return found;
}

static struct fake_script fatal_in(enum fake_call call, int error)
{
    struct fake_script script = {.sticky = error, .hangs_at_exit = true};
    script.errors[call] = error;
    return script;
}

static void assert_names(const char *text, int error)
{
    char name[32];
    snprintf(name, sizeof name, "(cudaError%d)", error);
    assert_contains(text, name);
}

static void assert_lost_to(phl_outcome job, phl_outcome culprit)
{
    char words[64];
    snprintf(words, sizeof words, "in the kernel fake.increment, job %s", id_text(culprit));
    assert_fails(job, -EOWNERDEAD);
    assert_contains(error_of(job)->message, words);
}

static void assert_works(struct fake_script script)
{
    phl_value value = new_text("abc");
    assert_done(run("fake.increment", script, value));
    assert_text(value, "bcd");
}

static void assert_ends_host(struct fake_script script)
{
    pid_t host = census().pid;
    phl_outcome job = increment(script);
    assert_lost_to(job, job);
    assert_names(info_of(job)->log, script.sticky);
    assert_names(daemon_output(), script.sticky);
    assert_works(healthy);
    assert_int_not_equal(census().pid, host);
}

TEST(each_fatal_error_ends_the_host_and_the_next_job_works)
{
    load(0);
    for (size_t i = 0; i < LENGTH(fatal_errors); i++)
        assert_ends_host(fatal_in(FAKE_SYNCHRONIZE, fatal_errors[i]));
    assert_int_equal(status()->host_deaths, LENGTH(fatal_errors));
}

TEST(any_call_may_report_the_fatal_error)
{
    load(0);
    for (enum fake_call call = 0; call < FAKE_CALLS; call++) {
        struct fake_script script = fatal_in(call, ILLEGAL_ADDRESS);
        assert_ends_host(script);
        script.pools = FAKE_NO_POOLS;
        assert_ends_host(script);
    }
}

TEST(an_earlier_error_does_not_hide_a_fatal_one)
{
    load(0);
    struct fake_script script = fatal_in(FAKE_SYNCHRONIZE, ILLEGAL_ADDRESS);
    script.errors[FAKE_LAUNCH] = OUT_OF_RESOURCES;
    assert_ends_host(script);
}

TEST(other_jobs_in_the_host_point_to_the_log_with_the_error)
{
    load(0);
    phl_outcome bystander = increment((struct fake_script){.holds = true});
    await_condition(info_of(bystander)->started && info_of(bystander)->phase == PHL_WAITING);
    phl_outcome culprit = increment(fatal_in(FAKE_LAUNCH, ILLEGAL_ADDRESS));
    assert_lost_to(bystander, culprit);
    assert_names(info_of(culprit)->log, ILLEGAL_ADDRESS);
}

TEST(a_canceled_job_ends_the_host_too)
{
    load(0);
    struct fake_script script = fatal_in(FAKE_SYNCHRONIZE, ILLEGAL_ADDRESS);
    script.holds = true;
    phl_outcome job = increment(script);
    await_condition(info_of(job)->started && info_of(job)->phase == PHL_WAITING);
    assert_code(phl_cancel(job), PHL_AFTER_START);
    submit(PHL_JOB(kernel_named("fake.release")));
    assert_done(stop_of(job));
    assert_int_equal(status()->host_deaths, 1);
    assert_names(info_of(job)->log, ILLEGAL_ADDRESS);
    assert_works(healthy);
}

TEST(a_child_ends_the_host_and_its_parent_has_the_log)
{
    load(0);
    phl_outcome job = run("fake.parent", fatal_in(FAKE_LAUNCH, ILLEGAL_ADDRESS), new_text("abc"));
    assert_fails(job, -EOWNERDEAD);
    assert_names(info_of(job)->log, ILLEGAL_ADDRESS);
    assert_works(healthy);
}

TEST(a_trusted_plugin_leaves_the_daemon_running)
{
    load(PHL_TRUSTED);
    struct fake_script script = fatal_in(FAKE_SYNCHRONIZE, ILLEGAL_ADDRESS);
    script.hangs_at_exit = false;
    static const char *const names[] = {"fake.increment", "fake.increment", "fake.parent"};
    for (size_t i = 0; i < LENGTH(names); i++) {
        phl_outcome job = run(names[i], i == 0 ? script : healthy, new_text("abc"));
        assert_fails(job, -ENOTRECOVERABLE);
        assert_names(error_of(job)->message, ILLEGAL_ADDRESS);
        assert_contains(error_of(job)->message, "until the daemon restarts");
    }
    assert_int_equal(census().pid, server.pid);
}

TEST(any_other_error_fails_only_its_job)
{
    static const struct {
        enum fake_call call;
        int error;
        int code;
    } cases[] = {
        {FAKE_CREATE, NO_DEVICE, -ENODEV},       {FAKE_ALLOCATE, MEMORY_ALLOCATION, -ENOMEM},
        {FAKE_UPLOAD, INVALID_VALUE, -EIO},      {FAKE_LAUNCH, OUT_OF_RESOURCES, -EIO},
        {FAKE_SYNCHRONIZE, INVALID_VALUE, -EIO}, {FAKE_DOWNLOAD, INVALID_VALUE, -EIO},
        {FAKE_FREE, INVALID_VALUE, -EIO},
    };
    load(0);
    pid_t host = census().pid;
    for (size_t i = 0; i < 2 * LENGTH(cases); i++) {
        struct fake_script script = {.pools = i % 2 ? FAKE_NO_POOLS : FAKE_POOLS};
        script.errors[cases[i / 2].call] = cases[i / 2].error;
        phl_outcome job = increment(script);
        assert_fails(job, cases[i / 2].code);
        assert_names(error_of(job)->message, cases[i / 2].error);
        assert_works(healthy);
    }
    struct fake_census after = census();
    assert_int_equal(after.pid, host);
    assert_int_equal(after.memories, 0);
    assert_int_equal(after.streams, 0);
}

TEST(only_a_device_with_pools_gets_async_allocations)
{
    load(0);
    assert_works((struct fake_script){.pools = FAKE_NO_POOLS});
    assert_works((struct fake_script){.pools = FAKE_POOLS_UNKNOWN});
    assert_int_equal(census().async_calls, 0);
    assert_int_equal(census().plain_calls, 4);
    assert_works((struct fake_script){.pools = FAKE_POOLS});
    assert_int_equal(census().async_calls, 2);
    assert_int_equal(census().plain_calls, 4);
    assert_int_equal(census().memories, 0);
}
