/* What a program sees of its launcher, and launchers and monitors that are stopped or killed. */
#include "tests/system/accidents.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/pidfd.h>
#include <sys/wait.h>
#include <unistd.h>

FENCED_ALREADY

static size_t count_descriptors(void)
{
    size_t count = 0;
    DIR *folder = opendir("/proc/self/fd");
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

static void await_end_of(int pidfd)
{
    assert_int_equal(poll(&(struct pollfd){.fd = pidfd, .events = POLLIN}, 1, -1), 1);
    close(pidfd);
}

static pid_t launcher_of(pid_t host)
{
    return test_process_parent(test_process_parent(host));
}

static void load_and_look(void)
{
    sigset_t signals;
    int inherited[2];
    char byte;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    assert_ok(sigprocmask(SIG_BLOCK, &signals, NULL));
    size_t descriptors = count_descriptors();
    assert_ok(pipe(inherited));
    load_accident(0);
    close(inherited[1]);
    assert_int_equal(read(inherited[0], &byte, 1), 0);
    close(inherited[0]);
    assert_int_equal(count_descriptors(), descriptors);

    int launcher = pidfd_open(launcher_of(host_pid()), 0);
    assert_code(waitpid(-1, NULL, WNOHANG | __WALL) < 0 ? -errno : 0, -ECHILD);
    reconnect(0);
    await_end_of(launcher);
    assert_ok(sigpending(&signals));
    assert_false(sigismember(&signals, SIGCHLD));
}

TEST(a_program_gets_no_child_no_signal_and_no_descriptor)
{
    assert_ok(test_process_wait(start_client(load_and_look)));
}

static int streams[2];

static void leave_a_detached_job(void)
{
    assert_int_equal(dup2(streams[1], STDOUT_FILENO), STDOUT_FILENO);
    assert_ok(phl_plugin_load(
        conn, test_build_path((char[PATH_MAX]){0}, "tests/hosts/.libs/probe.so"), 0));
    char text[1024] = "now";
    assert_done(submit(PHL_JOB(kernel_named("probe.say"), PHL_ARGS(text))));
    strcpy(text, "later");
    notes[1] = id_of(submit(PHL_JOB(kernel_named("probe.say"), PHL_ARGS(text),
                                    PHL_FLAGS(PHL_DETACHED), PHL_AFTER(outcome_by_id(notes[0])))));
}

TEST(a_plugin_that_outlives_its_program_lets_go_of_its_streams)
{
    char text[8] = "";
    phl_outcome gate = new_gate();
    notes[0] = id_of(gate);
    assert_ok(pipe2(streams, O_CLOEXEC));
    assert_ok(test_process_wait(start_client(leave_a_detached_job)));
    close(streams[1]);
    assert_int_equal(read(streams[0], text, sizeof text), 3);
    assert_int_equal(read(streams[0], text, sizeof text), 0);
    close(streams[0]);
    open_gate(gate);
    assert_done(outcome_by_id(notes[1]));
    assert_string_equal(info_by_id(notes[1])->log, "later\n");
}

TEST(a_host_outlives_its_launcher_and_has_no_successor)
{
    load_accident(0);
    pid_t host = host_pid();
    int launcher = pidfd_open(launcher_of(host), 0);
    assert_ok(pidfd_send_signal(launcher, SIGKILL, NULL, 0));
    await_end_of(launcher);
    assert_int_equal(host_pid(), host);
    assert_fails(CRASH(ABORT, PHL_LABEL("last")), -EOWNERDEAD);
    phl_outcome stranded = submit(PHL_JOB(accident.pid));
    assert_fails(stranded, -EOWNERDEAD);
    assert_contains(error_of(stranded)->message, "its launcher has ended");
    load_accident(0);
    assert_int_not_equal(host_pid(), host);
}

TEST(a_host_dies_with_its_monitor)
{
    const int signals[] = {SIGKILL, SIGTERM};
    load_accident(0);
    for (size_t i = 0; i < LENGTH(signals); i++) {
        pid_t host = host_pid();
        int pidfd = pidfd_open(host, 0);
        phl_outcome job = begin_job(PHL_JOB(accident.hog));
        assert_ok(kill(test_process_parent(host), signals[i]));
        assert_fails(job, -EOWNERDEAD);
        await_end_of(pidfd);
    }
}

static void resume(void *process)
{
    kill(*(pid_t *)process, SIGCONT);
}

static void stop_for_the_test(pid_t process)
{
    pid_t *kept = scratch_memory(sizeof *kept);
    *kept = process;
    at_test_end(resume, kept);
    assert_ok(kill(process, SIGSTOP));
}

TEST(a_launcher_that_is_stopped_holds_up_only_its_own_jobs)
{
    if (!with_rings)
        return; /* once is enough for a wait in which a first host must be sure to start */
    restart_daemon("--start-timeout=3");
    load_accident(0);
    stop_for_the_test(launcher_of(host_pid()));
    assert_fails(CRASH(ABORT, PHL_LABEL("last")), -EOWNERDEAD);
    phl_outcome stranded = submit(PHL_JOB(accident.pid));
    assert_done(RUN(nop));
    assert_fails(stranded, -EOWNERDEAD);
    assert_contains(error_of(stranded)->message, "start timeout");
}

TEST_WITH(a_monitor_that_is_stopped_does_not_keep_the_daemon_from_stopping, "--grace=0.1")
{
    load_accident(0);
    stop_for_the_test(test_process_parent(host_pid()));
    begin_job(PHL_JOB(accident.hog));
    assert_done(RUN(nop));
    stop_daemon(0);
}

TEST_WITH(a_user_has_a_limit_of_hosts, "--limit=hosts=2")
{
    load_accident(0);
    assert_int_equal(limit_named("hosts").used, 2);
    assert_code(load_plugin(plugin_path("edition1"), 0), -ENOBUFS);
    assert_contains(phl_last_error(), "the limit \"hosts\" of 2");
    assert_ok(phl_plugin_unload(conn, "accident"));
#define FREE_KERNEL(name) assert_ok(phl_kernel_free(accident.name));
    ACCIDENT_KERNELS(FREE_KERNEL)
    await_condition(limit_named("hosts").used == 1);
    assert_ok(load_plugin(plugin_path("edition1"), 0));
}
