/* Clients with other user ids. Only root can become them. */
#include "tests/system/accidents.h"
#include "tests/system/remote.h"

#include <grp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#define SHARED_TEST(name, ...) TEST_WITH(name, "--socket-mode=666", "--workers=2", ##__VA_ARGS__)

enum {
    FIRST_USER = 60001,
    SECOND_USER,
    OWN_JOB = 0, /* places in `notes` */
    FOREIGN_JOB,
};

static void become(uid_t user)
{
    assert_ok(setgroups(0, NULL));
    assert_ok(setresgid(user, user, user));
    assert_ok(setresuid(user, user, user));
    assert_ok(prctl(PR_SET_PDEATHSIG, SIGKILL)); /* the change has cleared it */
}

static void try_to_become(void)
{
    _exit(setgroups(0, NULL) < 0 || setresuid(SECOND_USER, SECOND_USER, SECOND_USER) < 0);
}

/* The others need nothing from the build tree, which they may be unable to read. */
static void open_the_house(void)
{
    if (test_process_wait(start_process(try_to_become)) != 0) {
        print_message("This test changes its user id, which takes root.\n");
        skip();
    }
    assert_ok(chmod(server.folder, 0755));
    assert_ok(phl_plugin_load(conn, plugin_path("fixture"), trust | PHL_KEEP));
}

static uid_t guest;
static void (*visit)(void);

static void enter_as_guest(void)
{
    become(guest);
    conn = connect_again(0);
    find_fixture_kernels();
    visit();
}

static pid_t start_as(uid_t user, void (*body)(void))
{
    guest = user;
    visit = body;
    return start_process(enter_as_guest);
}

static void run_as(uid_t user, void (*body)(void))
{
    assert_ok(test_process_wait(start_as(user, body)));
}

static void be_locked_out(void)
{
    phl_connection *connection;
    become(FIRST_USER);
    assert_code(try_to_connect(0, &connection), -EACCES);
}

TEST(by_default_no_other_user_can_connect)
{
    open_the_house();
    assert_ok(test_process_wait(start_process(be_locked_out)));
}

/* Plugins */

static void run_but_never_keep(void)
{
    assert_int_equal(number_of(RUN(fibonacci, NUMBER(10))), 55);
    const uint32_t flags[] = {PHL_KEEP, PHL_TRUSTED, PHL_TRUSTED | PHL_KEEP};
    for (size_t i = 0; i < LENGTH(flags); i++) {
        assert_code(phl_plugin_load(conn, scratch_path("own.so"), flags[i]), -EPERM);
        assert_contains(phl_last_error(), "only root and the daemon's own user");
    }
    assert_code(phl_plugin_unload(conn, "fixture"), -EPERM);
    assert_done(RUN(nop));
}

SHARED_TEST(other_users_run_kept_plugins_and_neither_keep_nor_trust_one)
{
    open_the_house();
    FILE *file = fopen(scratch_path("own.so"), "we");
    assert_ok(fchmod(fileno(file), 0644));
    fclose(file);
    run_as(FIRST_USER, run_but_never_keep);
}

static void append_in_own_store(void)
{
    phl_value text = new_text("x");
    assert_done(RUN(append, TEXT("y"), WRITES(text)));
    assert_text(text, "xy");
}

static void block_and_return(void)
{
    assert_done(RUN(blocking_nop));
}

SHARED_TEST(each_user_has_blocking_threads_of_their_own, "--blocking-threads=1")
{
    open_the_house();
    phl_job *holder = await_step(BLOCKER());
    run_as(FIRST_USER, block_and_return);
    end_done(holder);
}

SHARED_TEST(each_user_has_a_host_of_a_fenced_plugin)
{
    open_the_house();
    uint64_t hosts = status()->hosts;
    for (uid_t visits = 0; visits < 4; visits++)
        run_as(FIRST_USER + visits % 2, append_in_own_store);
    await_condition(status()->hosts == (trust ? 0 : hosts + 2));
}

static void crash_own_host(void)
{
    assert_ok(phl_kernel_find(conn, "accident.crash", &accident.crash));
    assert_fails(CRASH(SEGFAULT, PHL_LABEL("a guest's")), -EOWNERDEAD);
}

SHARED_TEST(a_crash_spares_the_same_plugin_of_another_user)
{
    open_the_house();
    load_accident(PHL_KEEP);
    pid_t host = host_pid();
    phl_outcome parked = park_job();
    run_as(FIRST_USER, crash_own_host);
    assert_pending(parked);
    assert_int_equal(host_pid(), host);
    assert_ok(kill(host, SIGKILL));
    assert_fails(parked, -EOWNERDEAD);
}

/* Stores */

static void fill_the_store(void)
{
    phl_value value;
    assert_code(phl_value_open(conn, NAME, &value, NULL), -ENOENT);
    assert_int_equal(status()->store_bytes, 0);
    assert_int_equal(status()->values, 0);
    new_tagged(NAME, NULL, guest == FIRST_USER ? "first" : "second");

    void *data;
    hold(new_zeros(512 << 10), PHL_WRITE, &data);
    memset(data, 'x', 512 << 10);
    assert_code(phl_value_from(conn, data, 512 << 10, &value), -ENOSPC);
    freeze();
    assert_text(value_named(NAME), guest == FIRST_USER ? "first" : "second");
}

SHARED_TEST(each_user_has_a_store_and_names, "--limit=store=1M")
{
    open_the_house();
    phl_value own = new_tagged(NAME, NULL, "root");
    pid_t guests[2];
    for (uid_t i = 0; i < 2; i++)
        await_frozen(guests[i] = start_as(FIRST_USER + i, fill_the_store));
    assert_int_equal(status()->values, 1);
    for (size_t i = 0; i < 2; i++) {
        thaw(guests[i]);
        assert_ok(test_process_wait(guests[i]));
    }
    assert_text(own, "root");
}

static int sum_stores(const phl_user_info *info, void *sums)
{
    ((uint64_t *)sums)[info->uid == FIRST_USER] += info->store_bytes;
    return 0;
}

static void take_most_of_the_total(void)
{
    uint64_t sums[2] = {0};
    phl_value value = new_zeros(20 << 20);
    assert_ok(phl_users_list(conn, sum_stores, sums));
    assert_int_equal(sums[0], 0); /* root's value is not shown */
    freeze();
    assert_ok(phl_value_free(value));
    for (int i = 0; i < 16; i++) /* idle sessions, whose credit must give way */
        assert_ok(phl_value_new(connect_again(0), &value));
    await_condition(status()->store_bytes == 0);
    freeze();
}

SHARED_TEST(the_total_limit_holds_for_all_users_together, "--limit=total=32M")
{
    open_the_house();
    phl_value value = new_zeros(1 << 20);
    uint64_t sums[2] = {0};
    pid_t other = start_as(FIRST_USER, take_most_of_the_total);
    await_frozen(other);
    assert_ok(phl_users_list(conn, sum_stores, sums));
    assert_int_equal(sums[0], 1 << 20);
    assert_int_equal(sums[1], 20 << 20);
    assert_code(phl_value_from(conn, NULL, 20 << 20, &value), -ENOSPC);
    assert_contains(phl_last_error(), "\"total\"");
    thaw(other);
    await_frozen(other);
    assert_ok(phl_value_from(conn, NULL, 20 << 20, &value));
}

/* Jobs */

static int check_owner(const phl_job_info *info, void *count)
{
    assert_int_equal(info->uid, guest);
    ++*(int *)count;
    return 0;
}

static void leave_a_job(void)
{
    phl_outcome job = RUN(spin, PHL_FLAGS(PHL_DETACHED));
    notes[FOREIGN_JOB] = id_of(job);
}

static void find_only_own_jobs(void)
{
    phl_job_info *info;
    phl_outcome outcome;
    for (size_t i = OWN_JOB; i <= FOREIGN_JOB; i++) {
        assert_code(phl_job_info_get(conn, notes[i], &info), -ENOENT);
        assert_code(phl_outcome_open(conn, notes[i], &outcome), -ENOENT);
        assert_code(phl_forget(conn, notes[i]), -ENOENT);
    }
    int count = 0;
    RUN(nop, PHL_AFTER(new_gate()));
    assert_ok(phl_jobs_list(conn, check_owner, &count));
    assert_int_equal(count, 1);
    assert_int_equal(status()->jobs_unfinished, 1);
    assert_int_equal(status()->sessions, 1);
}

static void cancel_the_job_that_was_left(void)
{
    assert_int_equal(info_by_id(notes[FOREIGN_JOB])->uid, guest);
    phl_outcome job = outcome_by_id(notes[FOREIGN_JOB]);
    assert_true(phl_cancel(job) >= 0);
    assert_canceled(job);
}

SHARED_TEST(a_user_sees_and_cancels_their_own_jobs_alone)
{
    open_the_house();
    phl_outcome own = RUN(nop, PHL_AFTER(new_gate()));
    notes[OWN_JOB] = id_of(own);
    run_as(FIRST_USER, leave_a_job);
    run_as(SECOND_USER, find_only_own_jobs);
    assert_int_equal(info_by_id(notes[FOREIGN_JOB])->state, PHL_PENDING);
    run_as(FIRST_USER, cancel_the_job_that_was_left);
    assert_pending(own);
}

SHARED_TEST(root_sees_cancels_and_forgets_every_job)
{
    open_the_house();
    run_as(FIRST_USER, leave_a_job);
    assert_int_equal(status()->jobs_unfinished, 1);
    int count = 0;
    assert_ok(phl_jobs_list(conn, check_owner, &count));
    assert_int_equal(count, 1);
    cancel_the_job_that_was_left();
    assert_done(stop_of(outcome_by_id(notes[FOREIGN_JOB])));
    assert_ok(phl_forget(conn, notes[FOREIGN_JOB]));
}

static int refuse_foreign_session(const phl_session_info *info, void *context)
{
    (void)context;
    return info->uid != guest;
}

static int refuse_any_value(const phl_value_info *info, void *context)
{
    (void)info, (void)context;
    return 1;
}

static int count_veiled(const phl_worker_info *info, void *count)
{
    *(int *)count += (int)info->busy;
    return info->job || *info->kernel;
}

static void see_and_steer_nothing_of_others(void)
{
    int count = 0;
    assert_ok(phl_workers_list(conn, count_veiled, &count));
    assert_int_equal(count, 1);
    assert_ok(phl_outcomes_list(conn, check_owner, &count));
    assert_ok(phl_sessions_list(conn, refuse_foreign_session, NULL));
    assert_ok(phl_values_list(conn, refuse_any_value, NULL));
    assert_code(phl_pause(conn), -EPERM);
    assert_code(phl_resume(conn), -EPERM);
    assert_code(phl_trace_start(conn, 0), -EPERM);
    phl_executor_spec spec = {sizeof spec, "own", NULL, 1, 0};
    assert_code(phl_executor_create(conn, &spec), -EPERM);
    assert_code(phl_executor_destroy(conn, "own"), -EPERM);
}

SHARED_TEST(a_user_inspects_no_other_and_neither_pauses_nor_traces)
{
    open_the_house();
    new_gate();
    phl_job *job = await_step(PUPPET(READS(new_tagged(NAME, NULL, "x"))));
    run_as(FIRST_USER, see_and_steer_nothing_of_others);
    end_done(job);
}

/* Limits */

static void use_up_everything(void)
{
    phl_connection *second;
    assert_code(try_to_connect(0, &second), -ENOBUFS);
    phl_outcome gate = new_gate();
    for (int i = 0; i < 4; i++)
        RUN(nop, PHL_AFTER(gate));
    assert_code(refusal_of(PHL_JOB(kernels.nop)), -ENOBUFS);
    freeze();
}

static void run_a_job(void)
{
    assert_int_equal(limit_named("jobs").used, 0);
    assert_done(RUN(nop));
}

SHARED_TEST(a_user_at_the_limits_locks_nobody_out, "--limit=jobs=4,sessions=1")
{
    open_the_house();
    await_frozen(start_as(FIRST_USER, use_up_everything));
    run_as(SECOND_USER, run_a_job);
    run_a_job();
    stop_daemon(0);
}
