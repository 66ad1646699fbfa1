/* Long work leaves the event loop, and gives the results that it would have given there. */
#include "tests/system/accidents.h"
#include "tests/system/remote.h"

#include <phalanstery/io.h>

#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

FENCED_ALREADY

enum {
    PARTS = 1 << 14,        /* whose handles make their user a large one */
    WHOLES_PER_JOB = 1 << 6 /* of so many parts, that reach the limit */
};

static phl_value become_large(void)
{
    phl_value whole = new_zeros(PARTS);
    phl_value *parts = scratch_memory(PARTS * sizeof *parts);
    assert_ok(phl_value_tile(whole, PARTS, 1, 1, 1, parts, PARTS, NULL));
    return whole;
}

static bool daemon_has_thread(const char *name)
{
    char text[64];
    glob_t found;
    bool has = false;
    (void)snprintf(text, sizeof text, "/proc/%d/task/*/comm", server.pid);
    assert_ok(glob(text, 0, NULL, &found)); // NOLINT(concurrency-mt-unsafe): there is one thread
    for (size_t i = 0; i < found.gl_pathc; i++) {
        int fd = open(found.gl_pathv[i], O_RDONLY | O_CLOEXEC);
        has |= read(fd, text, sizeof text) == (ssize_t)strlen(name) + 1 &&
               strncmp(text, name, strlen(name)) == 0;
        close(fd);
    }
    globfree(&found);
    return has;
}

/* Plugins */

static void prepare_to_stall(const char *fifo)
{
    char plugin[PATH_MAX];
    assert_non_null(realpath(plugin_path("stalling"), plugin));
    assert_ok(symlink(plugin, scratch_path("stalling.so")));
    assert_ok(mkfifo(scratch_path(fifo), 0600));
}

/* Returns once the hook is reading. Closing the descriptor lets it go on. */
static int await_hook(const char *fifo)
{
    int fd = open(scratch_path(fifo), O_WRONLY | O_CLOEXEC);
    assert_true(fd >= 0);
    return fd;
}

static void assert_others_are_served(void)
{
    phl_connection *another = connect_again(0);
    phl_disconnect(another);
    assert_int_equal(status()->pid, server.pid);
    assert_code(phl_cancel(new_gate()), PHL_BEFORE_START);
    assert_done(RUN(nop));
}

static void load_stalling(void)
{
    assert_ok(load_plugin(scratch_path("stalling.so"), PHL_TRUSTED));
    notes[0] = true;
    assert_done(submit(PHL_JOB(kernel_named("stalling.nop"))));
}

TEST(others_are_served_while_a_trusted_plugin_initialises)
{
    prepare_to_stall("stalling.so.init");
    pid_t client = start_client(load_stalling);
    int hook = await_hook("stalling.so.init");
    assert_others_are_served();
    assert_false(notes[0]);
    close(hook);
    assert_int_equal(test_process_wait(client), 0);
}

TEST(a_plugin_whose_client_dies_while_it_initialises_is_unloaded)
{
    uint64_t plugins = status()->plugins;
    prepare_to_stall("stalling.so.init");
    pid_t client = start_client(load_stalling);
    int hook = await_hook("stalling.so.init");
    kill_process(client);
    await_condition(status()->sessions == 1);
    close(hook);
    await_condition(status()->plugins == plugins);
}

static void load_and_unload(void)
{
    assert_ok(load_plugin(scratch_path("stalling.so"), PHL_TRUSTED));
    assert_ok(phl_plugin_unload(conn, "stalling"));
    notes[0] = true;
}

TEST(only_the_unloading_client_waits_for_a_fini_hook)
{
    prepare_to_stall("stalling.so.fini");
    pid_t client = start_client(load_and_unload);
    int hook = await_hook("stalling.so.fini");
    assert_others_are_served();
    assert_false(notes[0]);
    close(hook);
    assert_int_equal(test_process_wait(client), 0);
}

/* Its last handle keeps the plugin, so the fini hook is part of the end of its session. */
static void leave_much_behind(void)
{
    become_large();
    assert_ok(load_plugin(scratch_path("stalling.so"), PHL_TRUSTED));
    kernel_named("stalling.nop");
    assert_ok(phl_plugin_unload(conn, "stalling"));
}

TEST(status_is_answered_in_the_middle_of_a_large_sessions_end)
{
    prepare_to_stall("stalling.so.fini");
    assert_int_equal(test_process_wait(start_client(leave_much_behind)), 0);
    int hook = await_hook("stalling.so.fini");
    assert_int_equal(status()->sessions, 2);
    close(hook);
    await_condition(status()->sessions == 1);
}

static int count_stalling(const phl_kernel_info *info, void *count)
{
    *(int *)count += strncmp(info->name, "stalling.k", strlen("stalling.k")) == 0;
    return 0;
}

TEST(a_fenced_plugin_with_many_kernels_is_loaded_and_listed)
{
    int count = 0;
    assert_ok(load_plugin(plugin_path("stalling"), 0));
    assert_done(submit(PHL_JOB(kernel_named("stalling.k3777"))));
    assert_code(phl_kernel_find(conn, "stalling.k3778", &(phl_kernel){0}), -ENOENT);
    assert_ok(phl_kernels_list(conn, count_stalling, &count));
    assert_int_equal(count, 2048);
    assert_true(daemon_has_thread("user"));
}

/* Large users */

TEST(a_user_gets_a_thread_only_on_becoming_large)
{
    assert_code(phl_cancel(RUN(nop, PHL_AFTER(new_gate()))), PHL_BEFORE_START);
    assert_false(daemon_has_thread("user"));
    become_large();
    assert_code(phl_cancel(RUN(nop, PHL_AFTER(new_gate()))), PHL_BEFORE_START);
    assert_true(daemon_has_thread("user"));
}

TEST(a_large_users_calls_take_effect_in_order)
{
    become_large();
    phl_value text = new_text("");
    phl_outcome gate = new_gate();
    phl_outcome first = RUN(append, TEXT("a"), WRITES(text), PHL_AFTER(gate));
    phl_value copy = copy_of(text);
    phl_outcome second = RUN(append, TEXT("b"), WRITES(text), PHL_FLAGS(PHL_DETACHED));
    assert_waiting(first);
    assert_code(phl_forget(conn, id_of(second)), -EBUSY);
    open_gate(gate);
    assert_text(text, "ab");
    assert_text(copy, "a");
    assert_done(outcome_by_id(id_of(second)));
    assert_ok(phl_forget(conn, id_of(second)));
}

TEST(a_large_users_timers_files_and_watches_end)
{
    become_large();
    phl_outcome timer;
    assert_ok(phl_timer(conn, PHL_MS(1), &timer));
    assert_done(RUN(nop, PHL_AFTER(timer)));

    int ends[2];
    phl_file file;
    phl_outcome ready;
    assert_ok(pipe2(ends, O_CLOEXEC));
    assert_ok(phl_file_from(conn, ends[1], &file));
    assert_ok(phl_ready(file, PHL_WRITABLE, &ready));
    assert_int_equal(number_of(ready), PHL_WRITABLE);
    close(ends[0]);
    close(ends[1]);

    phl_outcome watch;
    assert_ok(phl_watch(conn, NAME, PHL_NEXT, &watch));
    new_tagged(NAME, NULL, "bound");
    assert_code(phl_poll(watch), PHL_DONE);
}

TEST_WITH(a_large_users_timeout_kills_a_host_and_other_jobs_get_the_next, "--workers=2",
          "--grace=0.05")
{
    become_large();
    load_accident(0);
    phl_value value = new_text("0");
    phl_outcome parked = park_job();
    phl_outcome hog = submit(PHL_JOB(accident.hog, WRITES(value), PHL_TIMEOUT(PHL_MS(1))));
    phl_outcome next = submit(PHL_JOB(accident.pid, USES(value, PHL_READ | PHL_RECOVER)));
    assert_fails(hog, -ETIMEDOUT);
    assert_fails(parked, -EOWNERDEAD);
    assert_done(next);
    assert_int_equal(status()->host_deaths, 1);
}

TEST(a_large_users_paused_job_does_not_run_when_the_daemon_stops)
{
    become_large();
    assert_ok(load_plugin(plugin_path("edition1"), PHL_TRUSTED));
    assert_code(phl_finish(conn, PHL_FOREVER, NULL), PHL_DONE);
    assert_true(phl_pause(conn) >= 0);
    submit(PHL_JOB(kernel_named("versioned.make_promises")));
    assert_ok(phl_flush(conn));
    stop_daemon(0);
    assert_string_equal(daemon_output(), "init 1\nfini 1\n");
}

TEST_WITH(the_debug_scheduler_holds_a_large_users_jobs_back, "--scheduler=debug")
{
    become_large();
    assert_ok(phl_flush(conn));
    phl_outcome first = RUN(ticket);
    assert_int_equal(status()->jobs_unfinished, 1);
    phl_outcome urgent = RUN(ticket, PHL_PRIORITY(PHL_PRIORITY_HIGH));
    assert_true(number_of(urgent) < number_of(first));
}

/* Parts */

static phl_access *reads_of(phl_value value, size_t count)
{
    phl_access *accesses = scratch_memory(count * sizeof *accesses);
    for (size_t i = 0; i < count; i++)
        accesses[i] = phl_read(value);
    return accesses;
}

TEST(a_job_that_reaches_too_many_parts_is_refused_and_marks_its_epochs)
{
    phl_value written = new_text("x");
    phl_access *accesses = reads_of(become_large(), WHOLES_PER_JOB + 2);
    accesses[WHOLES_PER_JOB + 1] = phl_write(written);
    phl_outcome job = RUN(nop, PHL_ACCESS_AT(accesses, WHOLES_PER_JOB + 2));
    assert_fails(job, -E2BIG);
    assert_contains(error_of(job)->message, "1048576 parts");
    assert_text(written, "E2BIG");
}

TEST(a_write_past_that_limit_ends_the_session)
{
    phl_access *accesses = reads_of(become_large(), WHOLES_PER_JOB + 1);
    accesses[WHOLES_PER_JOB].mode = PHL_WRITE;
    RUN(nop, PHL_ACCESS_AT(accesses, WHOLES_PER_JOB + 1));
    await_condition(strstr(daemon_output(), "a write past the limit of 1048576 parts"));
    reconnect(0);
}

/* The log */

TEST(a_flood_of_late_errors_is_counted_and_hides_no_other_warning)
{
    enum {
        ERRORS = 300
    };
    phl_outcome gate = new_gate();
    phl_cancel(gate);
    for (int i = 0; i < ERRORS; i++)
        assert_code(phl_external_fail(gate, EIO, "too late"), -ECANCELED);
    load_accident(0);
    assert_fails(CRASH(EXIT, PHL_LABEL("another kind")), -EOWNERDEAD);
    assert_int_equal(status()->late_errors, ERRORS);
    int logged = 0;
    for (const char *at = daemon_output(); (at = strstr(at, "too late")); at++)
        logged++;
    assert_in_range(logged, 100, ERRORS - 1);
    assert_contains(daemon_output(), "are left out");
    assert_contains(daemon_output(), "exited with status 3");
}
