/*
 * One session's work does not hold up another's. No test reads a clock: a neighbour has work for
 * minutes, and the victim's must end before that.
 */
#include "tests/system/accidents.h"
#include "tests/system/remote.h"
#include "tests/system/spy.h"

#include <dirent.h>
#include <signal.h>

enum {
    FEW = 20,
    BACKLOG = 3000,
    LONG_JOB_US = 50000,
};

#define FOR_EVER NUMBER(UINT32_MAX)
#define FIND_KERNEL(name) assert_ok(phl_kernel_find(conn, "accident." #name, &accident.name));

static void (*load_of_neighbour)(void);

static void run_neighbour(void)
{
    ACCIDENT_KERNELS(FIND_KERNEL)
    load_of_neighbour();
    freeze();
}

/* It is a session of its own, with the kept plugin "accident". */
static pid_t start_neighbour(void (*load)(void))
{
    load_of_neighbour = load;
    pid_t neighbour = start_client(run_neighbour);
    await_frozen(neighbour);
    return neighbour;
}

static void submit_long_jobs(void)
{
    for (int i = 0; i < BACKLOG; i++)
        assert_ok(phl_submit(conn, PHL_JOB(accident.burn, NUMBER(LONG_JOB_US / 10)), NULL));
}

static void submit_blocking_jobs(void)
{
    for (int i = 0; i < BACKLOG; i++)
        assert_ok(phl_submit(conn, PHL_JOB(accident.toil, NUMBER(LONG_JOB_US / 10)), NULL));
}

static void fill_every_queue(void)
{
    RUN(fibonacci, NUMBER(80));
    for (int priority = PHL_PRIORITY_LOW; priority <= PHL_PRIORITY_HIGH; priority++)
        RUN(spin, PHL_PRIORITY(priority));
    submit_long_jobs();
}

/* Taking turns job by job, each of these would wait for one of the neighbour's. */
TEST_WITH(many_short_jobs_end_before_as_many_long_ones, "--workers=1")
{
    void (*const loads[])(void) = {submit_long_jobs, submit_blocking_jobs, fill_every_queue};
    load_accident(trust | PHL_KEEP);
    for (size_t i = 0; i < LENGTH(loads); i++) {
        pid_t neighbour = start_neighbour(loads[i]);
        phl_value text = new_text("");
        for (int job = 0; job < BACKLOG; job++)
            assert_ok(phl_submit(conn, PHL_JOB(kernels.nop, WRITES(text)), NULL));
        assert_int_equal(number_of(RUN(fibonacci, NUMBER(16))), 987);
        assert_text(text, "");
        assert_true(status()->jobs_unfinished > BACKLOG / 2);
        kill_process(neighbour);
        await_condition(status()->jobs_unfinished == 0);
    }
}

TEST_WITH(a_job_that_yields_gets_its_share, "--workers=1")
{
    const uint32_t milliseconds = 40;
    load_accident(trust | PHL_KEEP);
    pid_t neighbour = start_neighbour(submit_long_jobs);
    assert_done(submit(PHL_JOB(kernel_named("std.spin"), PHL_ARGS(milliseconds))));
    assert_true(status()->jobs_unfinished > BACKLOG - 5 * milliseconds);
    kill_process(neighbour);
}

static void flood_for_ever(void)
{
    fill_every_queue();
    freeze();
    for (;;)
        assert_ok(phl_submit(conn, PHL_JOB(kernels.nop), NULL));
}

TEST_WITH(a_client_gets_on_beside_one_that_never_stops, "--workers=1")
{
    load_accident(trust | PHL_KEEP);
    pid_t flooder = start_neighbour(flood_for_ever);
    thaw(flooder);
    phl_value x = new_text("");
    for (int i = 0; i < FEW; i++)
        assert_done(RUN(append, TEXT("x"), WRITES(x)));
    assert_text(x, "xxxxxxxxxxxxxxxxxxxx");
    kill_process(flooder);
}

/* Steps that compute without a core */

static unsigned count_running_threads(pid_t process)
{
    char path[PATH_MAX];
    unsigned count = 0;
    snprintf(path, sizeof path, "/proc/%d/task", process);
    DIR *threads = opendir(path);
    for (const struct dirent *thread; (thread = readdir(threads));) {
        char state = 0;
        snprintf(path, sizeof path, "/proc/%d/task/%s/stat", process, thread->d_name);
        FILE *file = *thread->d_name == '.' ? NULL : fopen(path, "re");
        if (file) {
            count += fscanf(file, "%*d (%*[^)]) %c", &state) == 1 && state == 'R';
            fclose(file);
        }
    }
    closedir(threads);
    return count;
}

/* Nothing takes its worker from a trusted step. */
TEST_WITH(a_step_that_has_lost_its_core_stops_until_it_gets_one, "--workers=1")
{
    if (!trust)
        return;
    load_accident(0);
    pid_t host = host_pid();
    for (int blocks = 0; blocks < 2; blocks++) {
        phl_outcome job = begin_job(PHL_JOB(blocks ? accident.toil : accident.burn, FOR_EVER));
        phl_job *holder = await_step(PUPPET());
        await_condition(count_running_threads(host) == 0);
        assert_code(phl_cancel(job), PHL_AFTER_START);
        assert_pending(stop_of(job));
        end_done(holder);
        assert_done(stop_of(job));
    }
    assert_int_equal(host_pid(), host);
}

TEST_WITH(stopping_a_step_interrupts_none_of_its_system_calls, "--workers=1")
{
    load_accident(trust);
    assert_done(submit(PHL_JOB(accident.fidget, NUMBER(LONG_JOB_US))));
}

/* Hosts that sessions share */

static void hold_the_thread(void)
{
    begin_job(PHL_JOB(accident.burn, FOR_EVER));
}

TEST_WITH(a_session_gets_threads_of_its_own_if_others_hold_all, "--workers=1")
{
    load_accident(PHL_KEEP);
    pid_t shared = host_pid();
    pid_t neighbours[] = {start_neighbour(hold_the_thread), start_neighbour(hold_the_thread)};
    phl_value runs = new_text("0");
    for (int i = 0; i < 3; i++)
        CRASH(NO_ACCIDENT, WRITES(runs));
    assert_text(runs, "3");
    assert_int_equal(host_pid(), shared);
    kill_process(neighbours[0]);
    kill_process(neighbours[1]);
    assert_int_equal(status()->host_deaths, 0);
}

static void hold_it_with_a_backlog(void)
{
    hold_the_thread();
    submit_long_jobs();
}

TEST_WITH(more_of_its_jobs_than_a_window_holds_get_past_the_holders, "--workers=1")
{
    load_accident(PHL_KEEP);
    pid_t neighbour = start_neighbour(hold_it_with_a_backlog);
    phl_value value = new_text("x");
    phl_outcome gate = new_gate();
    for (int i = 0; i < BACKLOG; i++) {
        assert_ok(phl_submit(conn, PHL_JOB(accident.burn, NUMBER(0), PHL_AFTER(gate)), NULL));
        assert_ok(phl_submit(conn, PHL_JOB(accident.burn, NUMBER(0), WRITES(value)), NULL));
    }
    open_gate(gate);
    assert_code(phl_finish(conn, PHL_FOREVER, NULL), PHL_DONE);
    kill_process(neighbour);
}

TEST_WITH(so_they_do_past_a_backlog_of_short_jobs, "--workers=1")
{
    load_accident(PHL_KEEP);
    pid_t neighbour = start_neighbour(submit_long_jobs);
    for (int i = 0; i < BACKLOG; i++)
        assert_ok(phl_submit(conn, PHL_JOB(accident.burn, NUMBER(0)), NULL));
    assert_code(phl_finish(conn, PHL_FOREVER, NULL), PHL_DONE);
    assert_true(status()->jobs_unfinished > BACKLOG / 2);
    kill_process(neighbour);
}

static void submit_one(void)
{
    submit(PHL_JOB(accident.pid));
}

TEST_WITH(it_gets_a_host_of_its_own_if_the_shared_one_is_stopped, "--workers=2")
{
    load_accident(PHL_KEEP);
    pid_t shared = host_pid();
    stop_all_threads(shared);
    pid_t neighbour = start_neighbour(submit_one);
    assert_int_not_equal(host_pid(), shared);
    thaw(shared);
    kill_process(neighbour);
}

TEST_WITH(no_two_steps_under_way_have_the_same_worker, "--workers=2")
{
    if (trust)
        return;
    assert_ok(phl_plugin_load(conn, plugin_path("fixture"), PHL_KEEP));
    find_fixture_kernels();
    phl_job *own[] = {await_step(PUPPET()), await_step(PUPPET())};
    phl_job *detached[] = {await_step(PUPPET(PHL_FLAGS(PHL_DETACHED))),
                           await_step(PUPPET(PHL_FLAGS(PHL_DETACHED)))};
    assert_int_not_equal(phl_worker(detached[0]), phl_worker(detached[1]));
    for (size_t i = 0; i < 2; i++) {
        assert_in_range(phl_worker(own[i]), 0, 1);
        assert_true(phl_worker(detached[i]) > 1);
        assert_int_equal(phl_worker_count(detached[i]), 2);
        assert_int_equal(process_of(detached[i]), process_of(own[i]));
        end_done(detached[i]);
        assert_done(stop_of(outcome_of(detached[i])));
        assert_ok(phl_forget(conn, id_of(outcome_of(detached[i]))));
    }
    end_done(own[0]);
    end_done(own[1]);
}
