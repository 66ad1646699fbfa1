/* Hosts that die, and what that does and does not touch. */
#include "tests/system/accidents.h"

#include <poll.h>
#include <signal.h>
#include <sys/pidfd.h>
#include <unistd.h>

static void assert_lost(phl_outcome job, const char *cause)
{
    assert_fails(job, -EOWNERDEAD);
    assert_contains(error_of(job)->message, cause);
}

static void await_end_of(pid_t process)
{
    struct pollfd entry = {.fd = pidfd_open(process, 0), .events = POLLIN};
    if (entry.fd < 0 && errno == ESRCH)
        return;
    assert_int_equal(poll(&entry, 1, -1), 1);
    close(entry.fd);
}

TEST(a_plugin_is_fenced_unless_it_is_trusted)
{
    uint64_t hosts = status()->hosts;
    load_accident(PHL_TRUSTED);
    assert_int_equal(host_pid(), server.pid);
    load_accident(0);
    pid_t host = host_pid();
    assert_int_not_equal(host, server.pid);
    assert_int_equal(host_pid(), host);
    assert_int_equal(status()->hosts, hosts + 1);
    reconnect(0);
    await_end_of(host);
    assert_int_equal(status()->host_deaths, 0);
}

TEST(an_accident_fails_its_job_and_says_what_happened_where)
{
    const char *causes[] = {
        [SEGFAULT] = "SIGSEGV",          [ABORT] = "SIGABRT",    [EXIT] = "exited with status 3",
        [THREAD_EXIT] = "with status 1", [OVERFLOW] = "SIGSEGV",
    };
    load_accident(0);
    for (uint64_t kind = SEGFAULT; kind <= OVERFLOW; kind++) {
        pid_t host = host_pid();
        phl_value runs = new_text("0");
        phl_outcome job = CRASH(kind, WRITES(runs));
        phl_outcome reader = RUN(nop, READS(runs));
        assert_lost(job, causes[kind]);
        assert_lost(job, "in the kernel accident.crash");
        assert_lost(job, id_text(job));
        assert_origin(reader, job);
        assert_remains(runs, "1");
        assert_code(kill(host, 0) < 0 ? -errno : 0, -ESRCH);
        assert_int_equal(status()->host_deaths, kind);
        assert_contains(daemon_output(), id_text(job));
    }
}

TEST_WITH(a_host_that_damages_its_shared_memory_is_killed, "--workers=1")
{
    load_accident(0);
    for (uint64_t kind = SCRIBBLE; kind <= ERASE_AND_ABORT; kind++) {
        phl_value runs = new_text("0");
        assert_lost(CRASH(kind, WRITES(runs)), "the plugin's host");
        assert_remains(runs, "1");
        assert_int_not_equal(host_pid(), 0);
    }
}

TEST(a_crash_takes_the_jobs_that_had_started_in_that_host_and_no_others)
{
    load_accident(0);
    phl_outcome elsewhere = park_job();
    pid_t other_host = host_pid();
    load_accident(0);
    phl_outcome gate = new_gate();
    phl_outcome unstarted = submit(PHL_JOB(accident.pid, PHL_AFTER(gate)));
    phl_outcome finished = submit(PHL_JOB(accident.pid));
    assert_done(finished);
    phl_outcome started[] = {park_job(), begin_job(PHL_JOB(accident.hog)),
                             begin_job(PHL_JOB(accident.dawdle))};
    phl_outcome culprit = CRASH(SEGFAULT, PHL_LABEL("culprit"));
    for (size_t i = 0; i < LENGTH(started); i++) {
        assert_lost(started[i], "SIGSEGV (Segmentation fault) in the kernel accident.crash");
        assert_lost(started[i], id_text(culprit));
        assert_origin(started[i], started[i]);
        assert_done(stop_of(started[i]));
    }
    assert_null(strstr(daemon_output(), "cleanup"));
    open_gate(gate);
    assert_int_not_equal(number_of(unstarted), number_of(finished));
    assert_pending(elsewhere);
    assert_ok(kill(other_host, SIGKILL));
    assert_lost(elsewhere, "SIGKILL");
}

TEST(a_kill_from_outside_names_the_kernel_that_was_running)
{
    load_accident(0);
    pid_t host = host_pid();
    phl_outcome job = begin_job(PHL_JOB(accident.hog));
    assert_ok(kill(host, SIGTERM));
    assert_lost(job, "SIGTERM (Terminated) while it ran the kernel accident.hog");
}

TEST(a_family_dies_with_its_host)
{
    load_accident(0);
    pid_t host = host_pid();
    phl_outcome parent = submit(PHL_JOB(accident.breed));
    await_phase(parent, PHL_WAITING);
    assert_ok(kill(host, SIGKILL));
    assert_lost(parent, "SIGKILL");
    assert_done(stop_of(parent));
}

TEST(a_job_that_was_stopping_ends_with_its_host)
{
    load_accident(0);
    pid_t host = host_pid();
    phl_outcome job = park_job();
    assert_code(phl_cancel(job), PHL_AFTER_START);
    assert_ok(kill(host, SIGKILL));
    assert_done(stop_of(job));
    assert_canceled(job);
}

TEST(an_idle_host_that_dies_fails_nothing)
{
    load_accident(0);
    for (uint64_t deaths = 1; deaths <= 5; deaths++) {
        assert_ok(kill(host_pid(), SIGKILL));
        await_condition(status()->host_deaths == deaths);
    }
    assert_int_not_equal(host_pid(), 0);
}

/* With one worker, the jobs on either side of a crash go to the host together with it. */
TEST_WITH(the_jobs_around_a_crash_each_run_once, "--workers=1")
{
    enum {
        JOBS = 300,
        PERIOD = 97
    };
    phl_outcome jobs[JOBS];
    phl_value runs[JOBS];
    load_accident(0);
    phl_outcome gate = new_gate();
    for (size_t i = 0; i < JOBS; i++) {
        runs[i] = new_text("0");
        jobs[i] = CRASH(i % PERIOD == 50 ? ABORT : NO_ACCIDENT, WRITES(runs[i]), PHL_AFTER(gate));
    }
    open_gate(gate);
    for (size_t i = 0; i < JOBS; i++) {
        assert_code(code_of(jobs[i]), i % PERIOD == 50 ? -EOWNERDEAD : 0);
        assert_remains(runs[i], "1");
    }
}

TEST(a_plugin_that_keeps_crashing_gets_one_host_for_each_crash)
{
    load_accident(0);
    for (uint64_t crashes = 1; crashes <= 6; crashes++) {
        assert_lost(CRASH(ABORT, PHL_LABEL("again")), "SIGABRT");
        assert_int_equal(status()->host_deaths, crashes);
        assert_int_equal(status()->hosts, trust ? 0 : 1);
    }
}

static void assert_load_fails(char script, int code, const char *cause)
{
    script_loading(script);
    assert_code(load_plugin(plugin_path("accident"), 0), code);
    assert_contains(phl_last_error(), "accident.so");
    assert_contains(phl_last_error(), cause);
}

TEST(an_accident_while_loading_is_a_load_error_and_the_old_version_stays)
{
    load_accident(0);
    pid_t host = host_pid();
    assert_load_fails('c', -EOWNERDEAD, "SIGSEGV");
    assert_load_fails('e', -EOWNERDEAD, "exited with status 7");
    assert_load_fails('f', -ENODEV, "init hook");
    assert_ok(phl_kernel_find(conn, "accident.pid", &accident.pid));
    assert_int_equal(host_pid(), host);
}

TEST(a_load_that_hangs_times_out)
{
    if (!trust)
        return; /* the fixture would have to load in that time as well */
    restart_daemon("--start-timeout=0.05");
    assert_load_fails('h', -ETIMEDOUT, "start timeout of 0.05 s");
}

static void load_the_plugin(void)
{
    load_accident(0);
}

TEST(a_load_that_hangs_holds_up_nobody_else_and_ends_with_its_client)
{
    uint64_t hosts = status()->hosts;
    script_loading('h');
    pid_t client = start_client(load_the_plugin);
    await_condition(strstr(daemon_output(), "hanging"));
    assert_done(RUN(nop));
    kill_process(client);
    await_condition(status()->hosts == hosts);
}

TEST(jobs_fail_when_no_new_host_will_start_and_run_when_one_does)
{
    load_accident(0);
    script_loading('c');
    assert_lost(CRASH(ABORT, PHL_LABEL("first")), "SIGABRT");
    assert_lost(submit(PHL_JOB(accident.pid)), "no host for the plugin would start");
    assert_int_equal(status()->host_deaths, 4);
    script_loading('f');
    assert_lost(submit(PHL_JOB(accident.pid)), "init hook");
    script_loading(' ');
    assert_int_not_equal(host_pid(), 0);
}

TEST(jobs_fail_when_a_new_host_hangs_as_it_starts)
{
    if (!trust || !with_rings)
        return; /* once is enough for a wait in which a first host must be sure to start */
    restart_daemon("--start-timeout=3");
    load_accident(0);
    script_loading('h');
    assert_lost(CRASH(ABORT, PHL_LABEL("first")), "SIGABRT");
    assert_lost(submit(PHL_JOB(accident.pid)), "start timeout of 3 s");
    script_loading(' ');
    assert_int_not_equal(host_pid(), 0);
}

static void assert_unloading_logs(char script, const char *text)
{
    load_accident(0);
    pid_t host = host_pid();
    script_loading(script);
    reconnect(0);
    await_end_of(host);
    await_condition(strstr(daemon_output(), text));
}

/* The grace period must outlast the naming of the crash's frames, however slow that is. */
TEST_WITH(a_crash_while_unloading_is_logged, "--grace=600")
{
    assert_unloading_logs('C', "SIGSEGV");
}

TEST_WITH(a_hang_while_unloading_is_logged_and_ends_the_host, "--grace=0.1")
{
    assert_unloading_logs('H', "its fini hook");
}

TEST(hosts_die_with_the_daemon)
{
    load_accident(0);
    pid_t host = host_pid();
    phl_outcome job = begin_job(PHL_JOB(accident.hog));
    assert_ok(kill(server.pid, SIGKILL));
    await_end_of(host);
    assert_fails(job, -ECONNRESET);
    stop_daemon(128 + SIGKILL);
}

TEST(a_crash_in_a_trusted_kernel_is_logged_and_every_client_is_told)
{
    for (uint64_t kind = SEGFAULT; kind <= OVERFLOW; kind += OVERFLOW - SEGFAULT) {
        phl_outcome bystanders;
        phl_connection *bystander = connect_again(0);
        assert_ok(phl_external_new(bystander, &bystanders));
        load_accident(PHL_TRUSTED);
        phl_outcome gate = new_gate();
        phl_outcome job = CRASH(kind, PHL_AFTER(gate));
        const char *id = id_text(job);
        phl_external_done(gate, NULL, 0);
        assert_fails(job, -ECONNRESET);
        assert_fails(bystanders, -ECONNRESET);
        phl_disconnect(bystander);
        stop_daemon(128 + SIGSEGV);
        assert_contains(daemon_output(), "crashed with SIGSEGV in the kernel accident.crash");
        assert_contains(daemon_output(), id);
        restart_daemon("--workers=1");
    }
}
