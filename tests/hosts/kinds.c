/* Hosts that have one thread, that are a program's own, or that a session has to itself. */
#include "tests/hosts/single.h"
#include "tests/system/accidents.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>

FENCED_ALREADY

static const char *built(const char *relative)
{
    return test_build_path(scratch_memory(PATH_MAX), relative);
}

static void load_single(void)
{
    assert_ok(load_plugin(built("tests/hosts/.libs/single.so"), 0));
}

static struct meeting meeting_at(const char *path, int mode)
{
    struct meeting meeting = {.mode = mode};
    snprintf(meeting.path, sizeof meeting.path, "%s", path);
    return meeting;
}

static phl_outcome start_meeting(const char *path, int mode)
{
    struct meeting meeting = meeting_at(path, mode);
    return submit(PHL_JOB(kernel_named("single.meet"), PHL_ARGS(meeting)));
}

static void assert_two_run_at_once(void)
{
    const char *path = scratch_path("fifo");
    assert_true(mkfifo(path, 0600) == 0 || errno == EEXIST);
    phl_outcome reader = start_meeting(path, O_RDONLY);
    phl_outcome writer = start_meeting(path, O_WRONLY);
    assert_int_not_equal(number_of(reader), number_of(writer));
}

TEST_WITH(a_single_threaded_plugin_has_a_host_for_each_worker, "--workers=2")
{
    enum {
        VALUES = 8,
        ROUNDS = 200
    };
    phl_value counts[VALUES];
    load_single();
    assert_two_run_at_once();
    phl_kernel increment = kernel_named("single.increment");
    for (size_t i = 0; i < VALUES; i++)
        counts[i] = new_zeros(sizeof(uint64_t));
    for (size_t i = 0; i < (size_t)VALUES * ROUNDS; i++)
        assert_ok(phl_submit(conn, PHL_JOB(increment, WRITES(counts[i % VALUES])), NULL));
    for (size_t i = 0; i < VALUES; i++)
        assert_bytes(counts[i], &(uint64_t){ROUNDS}, sizeof(uint64_t));
    assert_int_equal(status()->hosts, 1 + 2);
    stop_daemon(0);
    assert_string_equal(daemon_output(), "fini on the same thread\nfini on the same thread\n");
}

static const char *fifo_path;

static void wait_at_fifo(void)
{
    phl_outcome job = start_meeting(fifo_path, O_RDONLY);
    await_phase(job, PHL_RUNNING);
    freeze();
}

TEST_WITH(a_session_gets_hosts_of_its_own_if_another_holds_all, "--workers=1")
{
    assert_ok(mkfifo(fifo_path = scratch_path("fifo"), 0600));
    assert_ok(load_plugin(built("tests/hosts/.libs/single.so"), PHL_KEEP));
    pid_t holder = start_client(wait_at_fifo);
    await_frozen(holder);
    assert_done(start_meeting(fifo_path, O_WRONLY));
    kill_process(holder);
}

TEST_WITH(no_job_waits_behind_a_long_one_while_a_host_is_idle, "--workers=2")
{
    const char *path = scratch_path("fifo");
    assert_ok(mkfifo(path, 0600));
    load_single();
    phl_outcome stuck = start_meeting(path, O_RDONLY);
    phl_outcome last = {0};
    for (size_t i = 0; i < 50; i++)
        last = submit(PHL_JOB(kernel_named("single.pid")));
    assert_done(last);
    assert_done(start_meeting(path, O_WRONLY));
    assert_done(stuck);
}

/* Hosts are given more jobs at once as long as they run them quickly. */
static void grow_batches(void)
{
    phl_outcome gate = new_gate();
    phl_kernel quick = kernel_named("single.pid");
    for (size_t i = 0; i < 3000; i++)
        assert_ok(phl_submit(conn, PHL_JOB(quick, PHL_AFTER(gate)), NULL));
    open_gate(gate);
    assert_code(phl_finish(conn, PHL_FOREVER, NULL), PHL_DONE);
}

static phl_outcome meet_after(phl_outcome gate, int mode)
{
    struct meeting meeting = meeting_at(scratch_path("fifo"), mode);
    return submit(PHL_JOB(kernel_named("single.meet"), PHL_ARGS(meeting), PHL_AFTER(gate)));
}

static void start_own_host(const char *hosts, const char *jobs, const char *signal_number)
{
    const char *const command[] = {built("tests/hosts/own_host"), hosts, jobs, signal_number, NULL};
    assert_ok(mkfifo(scratch_path("fifo"), 0600));
    assert_ok(phl_plugin_start(conn, command, PHL_LOG_OUTPUT));
}

TEST_WITH(jobs_that_went_to_one_host_together_can_still_run_at_once, "--workers=2")
{
    assert_ok(mkfifo(scratch_path("fifo"), 0600));
    load_single();
    for (size_t round = 0; round < 3; round++) {
        grow_batches();
        phl_outcome gate = new_gate();
        phl_outcome reader = meet_after(gate, O_RDONLY);
        phl_outcome writer = meet_after(gate, O_WRONLY);
        open_gate(gate);
        assert_int_not_equal(number_of(reader), number_of(writer));
    }
}

TEST_WITH(a_crash_spares_the_rest_of_its_batch, "--workers=2")
{
    phl_outcome jobs[21];
    load_single();
    grow_batches();
    phl_outcome gate = new_gate();
    for (size_t i = 0; i < LENGTH(jobs); i++)
        jobs[i] =
            submit(PHL_JOB(kernel_named(i == 10 ? "single.crash" : "single.pid"), PHL_AFTER(gate)));
    open_gate(gate);
    for (size_t i = 0; i < LENGTH(jobs); i++)
        assert_code(code_of(jobs[i]), i == 10 ? -EOWNERDEAD : 0);
}

TEST_WITH(a_job_that_yields_does_not_let_the_rest_of_its_batch_start, "--workers=2")
{
    phl_outcome jobs[40];
    load_single();
    grow_batches();
    phl_outcome gate = new_gate();
    for (size_t i = 0; i < LENGTH(jobs); i++)
        jobs[i] = submit(PHL_JOB(kernel_named("single.dawdle"), PHL_AFTER(gate)));
    open_gate(gate);
    for (size_t i = 0; i < LENGTH(jobs); i++)
        assert_int_equal(number_of(jobs[i]), 1);
}

TEST_WITH(a_host_whose_job_has_resumed_is_not_idle, "--workers=2")
{
    struct meeting meeting = meeting_at(scratch_path("fifo"), O_RDONLY);
    assert_ok(mkfifo(meeting.path, 0600));
    load_single();
    phl_value value = new_zeros(sizeof(uint64_t));
    phl_outcome gate = new_gate();
    RUN(nop, WRITES(value), PHL_AFTER(gate));
    phl_outcome slow = submit(PHL_JOB(kernel_named("single.meet_in_turn"), PHL_ARGS(meeting),
                                      USES(value, PHL_READ | PHL_LAZY)));
    await_condition(info_of(slow)->progress_done == 1 && info_of(slow)->phase == PHL_WAITING);
    open_gate(gate);
    await_condition(info_of(slow)->progress_done == 2);
    phl_outcome other = start_meeting(meeting.path, O_WRONLY);
    assert_int_not_equal(number_of(other), number_of(slow));
}

TEST_WITH(jobs_that_are_taken_back_keep_their_places, "--workers=1")
{
    phl_outcome jobs[300];
    start_own_host("1", "0", "0");
    grow_batches();
    phl_outcome gate = new_gate();
    phl_outcome slow = meet_after(gate, O_RDONLY);
    for (size_t i = 0; i < LENGTH(jobs); i++)
        jobs[i] = submit(PHL_JOB(kernel_named("single.count"), PHL_AFTER(gate)));
    open_gate(gate);
    await_phase(slow, PHL_RUNNING);
    assert_done(RUN(nop)); /* the worker has gone on, and has taken the batch back */
    close(open(scratch_path("fifo"), O_WRONLY | O_CLOEXEC));
    for (size_t i = 0; i < LENGTH(jobs); i++)
        assert_int_equal(number_of(jobs[i]), i);
}

TEST_WITH(a_program_chooses_how_many_hosts_it_has, "--workers=1")
{
    start_own_host("2", "0", "0");
    assert_two_run_at_once();
    grow_batches();
    assert_int_equal(status()->hosts, 1 + 2);
}

TEST_WITH(a_host_is_replaced_after_so_many_jobs, "--workers=2")
{
    phl_outcome jobs[9];
    unsigned runs[3] = {0};
    start_own_host("1", "3", "0");
    for (size_t i = 0; i < LENGTH(jobs); i++)
        jobs[i] = submit(PHL_JOB(kernel_named("single.count")));
    for (size_t i = 0; i < LENGTH(jobs); i++) {
        assert_in_range(number_of(jobs[i]), 0, 2);
        runs[number_of(jobs[i])]++;
    }
    assert_memory_equal(runs, ((unsigned[]){3, 3, 3}), sizeof runs);
    await_condition(status()->hosts == 1);
    assert_int_equal(status()->host_deaths, 0);
}

static void assert_each_has_a_new_host(void)
{
    phl_outcome jobs[8];
    for (size_t i = 0; i < LENGTH(jobs); i++)
        jobs[i] = submit(PHL_JOB(kernel_named("single.count")));
    for (size_t i = 0; i < LENGTH(jobs); i++)
        assert_int_equal(number_of(jobs[i]), 0);
}

TEST_WITH(at_the_limit_of_hosts_jobs_wait_for_one_to_be_replaced, "--limit=hosts=2")
{
    start_own_host("1", "1", "0");
    assert_each_has_a_new_host();
}

TEST(starts_that_fail_now_and_then_fail_no_job)
{
    const char *script = "rmdir \"$1\" 2>/dev/null && exit 1; mkdir \"$1\"; exec \"$0\" 1 1 0";
    const char *const command[] = {
        "/bin/sh", "-c", script, built("tests/hosts/own_host"), scratch_path("mark"), NULL};
    assert_ok(phl_plugin_start(conn, command, PHL_LOG_OUTPUT));
    assert_each_has_a_new_host();
}

TEST(a_cancel_sends_the_signal_that_the_program_has_chosen)
{
    char number[16];
    snprintf(number, sizeof number, "%d", SIGUSR1);
    start_own_host("0", "0", number);
    phl_outcome job = submit(PHL_JOB(kernel_named("single.await_signal")));
    await_condition(info_of(job)->progress_done == 1);
    assert_code(phl_cancel(job), PHL_AFTER_START);
    assert_done(stop_of(job));
    assert_string_equal(info_of(job)->log, "canceled\n");

    const char *const command[] = {built("tests/hosts/own_host"), "0", "0", "1000", NULL};
    assert_code(phl_plugin_start(conn, command, 0), -EINVAL);
    assert_contains(phl_last_error(), "signal 1000");
}

TEST(children_that_block_or_go_elsewhere_stay_on_that_thread)
{
    const phl_executor_spec spec = {.size = sizeof spec, .name = "other", .workers = 1};
    assert_ok(phl_executor_create(conn, &spec));
    load_single();
    for (size_t i = 0; i < 20; i++)
        assert_done(submit(PHL_JOB(kernel_named("single.parent"), PHL_ARGS_AT("other", 6))));
}

TEST_WITH(a_crash_of_a_single_threaded_host_fails_one_job, "--workers=2")
{
    const char *path = scratch_path("fifo");
    assert_ok(mkfifo(path, 0600));
    load_single();
    phl_outcome bystander = start_meeting(path, O_RDONLY);
    await_phase(bystander, PHL_RUNNING);
    for (size_t i = 0; i < 3; i++)
        assert_fails(submit(PHL_JOB(kernel_named("single.crash"))), -EOWNERDEAD);
    assert_done(start_meeting(path, O_WRONLY));
    assert_done(bystander);
}

TEST(a_single_threaded_plugin_cannot_be_trusted)
{
    assert_code(load_plugin(built("tests/hosts/.libs/single.so"), PHL_TRUSTED), -EINVAL);
    assert_contains(phl_last_error(), "single-threaded");
}

TEST_WITH(a_program_is_the_host_of_its_own_plugin, "--workers=2")
{
    const char *const command[] = {built("tests/hosts/own_host"), "a word", NULL};
    assert_code(phl_plugin_start(conn, command, PHL_KEEP), -EINVAL);
    assert_ok(phl_plugin_start(conn, command, PHL_LOG_OUTPUT));
    phl_outcome first = submit(PHL_JOB(kernel_named("single.pid")));
    assert_done(first);
    assert_string_equal(info_of(first)->log, "started with a word\n");
    assert_two_run_at_once();
    phl_outcome crash = submit(PHL_JOB(kernel_named("single.crash")));
    assert_fails(crash, -EOWNERDEAD);
    assert_contains(info_of(crash)->log, " crash ");
    assert_two_run_at_once();
}

TEST(a_program_that_is_no_host_is_an_error_that_names_it)
{
    assert_code(phl_plugin_start(conn, (const char *[]){"/bin/true", NULL}, 0), -EOWNERDEAD);
    assert_contains(phl_last_error(), "/bin/true did not load: its host exited with status 0");
    assert_code(phl_plugin_start(conn, (const char *[]){"/nowhere", NULL}, 0), -ENOENT);
    assert_contains(phl_last_error(), "/nowhere");
    assert_code(phl_plugin_start(conn, (const char *[]){NULL}, 0), -EINVAL);
}

/* A kept plugin */

static void find_accident(void)
{
    accident.pid = kernel_named("accident.pid");
    accident.crash = kernel_named("accident.crash");
}

static void crash_again_and_again(void)
{
    find_accident();
    assert_fails(CRASH(ABORT, PHL_LABEL("first")), -EOWNERDEAD);
    freeze();
    /* Each follows the other session's job, whose host could take it along early. */
    for (size_t i = 0; i < 4; i++)
        assert_fails(CRASH(ABORT, USES(value_named(NAME), PHL_WRITE | PHL_RECOVER)), -EOWNERDEAD);
}

TEST(a_session_that_crashes_a_shared_host_gets_its_own)
{
    load_accident(PHL_KEEP);
    new_tagged(NAME, NULL, "0");
    pid_t guilty = start_client(crash_again_and_again);
    await_frozen(guilty);
    pid_t shared = host_pid();
    phl_outcome parked = park_job();
    phl_buffer held = hold(value_named(NAME), PHL_READ, NULL);
    phl_outcome ahead = submit(PHL_JOB(accident.pid, WRITES(value_named(NAME))));
    assert_ok(phl_flush(conn));
    thaw(guilty);
    await_condition(status()->jobs_unfinished == 3);
    assert_ok(phl_buffer_release(held));
    assert_ok(test_process_wait(guilty));
    assert_int_equal(number_of(ahead), shared);
    assert_int_equal(host_pid(), shared);
    assert_pending(parked);
    await_condition(status()->hosts == 2);
    assert_ok(kill(shared, SIGKILL));
    assert_fails(parked, -EOWNERDEAD);
}
