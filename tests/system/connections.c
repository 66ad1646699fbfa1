/* Finding the daemon, threads, flush, finish, back-pressure, fork, and loss of the daemon. */
#include "tests/system/remote.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

/* Finding the daemon */

static void assert_connects_through(const char *path)
{
    phl_disconnect(conn);
    assert_ok(phl_connect(NULL, &conn));
    assert_string_equal(status()->socket, path);
}

static void follow_the_environment(void)
{
    const char *users = scratch_path("phalanstery/socket");
    assert_ok(mkdir(scratch_path("phalanstery"), 0700));
    assert_ok(symlink(server.socket, users));
    setenv("XDG_RUNTIME_DIR", server.folder, 1);
    unsetenv("PHALANSTERY_SOCKET");
    assert_connects_through(users);
    setenv("PHALANSTERY_SOCKET", server.socket, 1);
    assert_connects_through(server.socket);
    setenv("PHALANSTERY_SOCKET", scratch_path("missing"), 1);
    assert_code(phl_connect(NULL, &conn), -ENOENT);
    assert_ok(phl_connect(server.socket, &conn));
}

TEST(the_environment_names_the_socket)
{
    assert_ok(test_process_wait(start_client(follow_the_environment)));
}

TEST(a_missing_daemon_or_a_long_path_is_an_error_that_names_the_cause)
{
    phl_connection *other;
    const char *missing = scratch_path("missing");
    assert_code(phl_connect(missing, &other), -ENOENT);
    assert_contains(phl_last_error(), missing);
    assert_contains(phl_last_error(), "phalansteryd");
    assert_code(phl_connect(scratch_path(memset(scratch_memory(101), 'x', 100)), &other),
                -ENAMETOOLONG);
    assert_contains(phl_last_error(), "too long");
    phl_disconnect(NULL);
}

static int count_shared_mappings(void)
{
    char line[PATH_MAX];
    int count = 0;
    FILE *maps = fopen("/proc/self/maps", "re");
    assert_non_null(maps);
    while (fgets(line, sizeof line, maps))
        count += strstr(line, "/memfd:") != NULL;
    fclose(maps);
    return count;
}

static bool connects_with_rings(void)
{
    phl_disconnect(conn);
    assert_int_equal(count_shared_mappings(), 0);
    conn = connect_again(0);
    return count_shared_mappings() > 0;
}

TEST(a_flag_or_a_variable_turns_the_rings_off_and_disconnecting_unmaps_all)
{
    hold(new_text("x"), PHL_READ, NULL);
    assert_int_equal(connects_with_rings(), with_rings);
    setenv("PHALANSTERY_TRANSPORT", "socket", 1);
    bool rings = connects_with_rings();
    unsetenv("PHALANSTERY_TRANSPORT");
    assert_false(rings);
}

TEST(a_spec_is_led_by_its_size)
{
    struct {
        phl_job_spec spec;
        uint64_t newer_field;
    } grown = {*PHL_JOB(kernels.nop), 0};
    grown.spec.size = sizeof grown;
    assert_ok(refusal_of(&grown.spec));
    grown.newer_field = 1;
    assert_code(refusal_of(&grown.spec), -E2BIG);
    grown.spec.size = 0;
    assert_code(refusal_of(&grown.spec), -EINVAL);
}

/* Order and threads */

static void append_to_the_named_value(void)
{
    phl_value x = value_named(NAME);
    freeze();
    assert_done(RUN(append, TEXT("2"), WRITES(x)));
}

TEST(other_connections_come_after_a_flush_or_an_id)
{
    phl_value x = new_tagged(NAME, NULL, "");
    for (int round = 0; round < 2; round++) {
        pid_t other = start_client(append_to_the_named_value);
        await_frozen(other);
        phl_outcome job = RUN(append, TEXT("1"), WRITES(x), PHL_AFTER(RUN(fibonacci, NUMBER(15))));
        if (round)
            id_of(job);
        else
            assert_ok(phl_flush(conn));
        thaw(other);
        assert_ok(test_process_wait(other));
    }
    assert_text(x, "1212");
}

TEST(calls_take_effect_in_order_whichever_way_they_travel)
{
    static const char large[20000] = "L";
    phl_value x = new_text("");
    phl_value head = new_alias(x, 0, 2, PHL_READ);
    for (int round = 0; round < 100; round++) {
        RUN(put, TEXT("s"), WRITES(x));
        RUN(append, PHL_ARGS(large), WRITES(x));
        phl_outcome seen = RUN(look, READS(head));
        RUN(put, TEXT("t"), WRITES(x));
        phl_value copy = copy_of(x);
        RUN(put, TEXT("u"), WRITES(x));
        assert_result(seen, "sL");
        assert_text(copy, "t");
    }
}

enum {
    THREADS = 6,
    ROUNDS = 300
};

/* Returns 0 or the line that went wrong. */
static int work_one_round(phl_value shared, uint64_t round)
{
    phl_value own;
    phl_outcome job;
    uint64_t number = 0;
    if (phl_value_from(conn, &round, sizeof round, &own) ||
        phl_submit(conn, PHL_JOB(kernels.increment, PHL_ACCESS(phl_write(own), phl_write(shared))),
                   &job))
        return __LINE__;
    if (phl_wait(job, PHL_FOREVER) != PHL_DONE || phl_cancel(job) != PHL_AFTER_END)
        return __LINE__;
    if (phl_value_get(own, &number, sizeof number) || number != round + 1)
        return __LINE__;
    return phl_outcome_free(job) || phl_value_free(own) ? __LINE__ : 0;
}

static void *work(void *shared)
{
    intptr_t failure = 0;
    for (uint64_t round = 0; round < ROUNDS && !failure; round++)
        failure = work_one_round(*(phl_value *)shared, round);
    return (void *)failure;
}

static intptr_t join(pthread_t thread)
{
    void *result = NULL;
    assert_ok(pthread_join(thread, &result));
    return (intptr_t)result;
}

TEST(many_threads_share_a_connection)
{
    pthread_t threads[THREADS];
    intptr_t failure = 0;
    uint64_t total = 0;
    reconnect(4);
    phl_value shared = new_zeros(sizeof total);
    for (int i = 0; i < THREADS; i++)
        assert_ok(pthread_create(&threads[i], NULL, work, &shared));
    for (int i = 0; i < THREADS; i++) {
        intptr_t line = join(threads[i]);
        failure = line ? line : failure;
    }
    assert_code((int)failure, 0);
    assert_ok(phl_value_get(shared, &total, sizeof total));
    assert_int_equal(total, THREADS * ROUNDS);
}

static void *fail_a_call(void *unused)
{
    phl_kernel kernel;
    phl_kernel_find(conn, "fixture.theirs", &kernel);
    return unused;
}

TEST(each_thread_has_its_own_last_error)
{
    pthread_t thread;
    phl_kernel kernel;
    assert_code(phl_kernel_find(conn, "fixture.mine", &kernel), -ENOENT);
    assert_ok(pthread_create(&thread, NULL, fail_a_call, NULL));
    join(thread);
    assert_contains(phl_last_error(), "mine");
}

/* Finish */

TEST(finish_waits_for_the_jobs_of_its_connection_that_are_not_detached)
{
    phl_outcome gate = new_gate();
    phl_outcome detached = RUN(nop, PHL_AFTER(new_gate()), PHL_FLAGS(PHL_DETACHED));
    assert_code(phl_finish(conn, 0, NULL), PHL_DONE);
    phl_outcome job = RUN(fibonacci, NUMBER(15), PHL_AFTER(gate));
    RUN(quits);
    assert_code(phl_finish(conn, PHL_MS(1), NULL), PHL_PENDING);

    phl_connection *other = connect_again(0);
    assert_code(phl_finish(other, PHL_FOREVER, NULL), PHL_DONE);
    phl_disconnect(other);

    open_gate(gate);
    assert_code(phl_finish(conn, PHL_FOREVER, NULL), PHL_DONE);
    assert_code(phl_poll(job), PHL_DONE);
    assert_pending(detached);
}

/* Under a long backlog a worker counts the jobs that it has ended in batches. */
TEST_WITH(ended_jobs_count_though_a_long_step_follows_on_their_worker, "--workers=1")
{
    const uint64_t backlog = 1000;
    phl_value x = new_text("x");
    phl_job *gate = PUPPET(WRITES(x));
    for (int i = 0; i < 5; i++)
        RUN(nop, WRITES(x));
    phl_job *own = PUPPET(WRITES(x));
    for (uint64_t i = 0; i < backlog; i++)
        RUN(nop, WRITES(x));
    phl_job *detached = PUPPET(WRITES(x), PHL_FLAGS(PHL_DETACHED));
    assert_ok(phl_flush(conn));

    end_done(gate);
    await_step(own);
    assert_int_equal(status()->jobs_unfinished, backlog + 2);
    end_done(own);
    await_step(detached);
    assert_code(phl_finish(conn, PHL_FOREVER, NULL), PHL_DONE);
    end_done(detached);
}

TEST(finish_reports_the_first_unseen_error_in_submission_order_once)
{
    phl_error *error = NULL;
    phl_job *first = PUPPET();
    assert_ok(phl_submit(conn, PHL_JOB(kernels.fails, NUMBER(ERANGE)), NULL));
    await_condition(status()->jobs_finished == 1);
    end_failed(first);
    assert_code(phl_finish(conn, PHL_FOREVER, &error), PHL_ERROR);
    assert_contains(phl_last_error(), ON_PURPOSE);
    assert_code(error->code, -EDOM);
    assert_int_equal(error->origin, id_of(outcome_of(first)));
    phl_error_free(error);
    assert_code(phl_finish(conn, PHL_FOREVER, NULL), PHL_DONE);
}

TEST(finish_reports_errors_without_a_handle_and_refusals)
{
    assert_ok(phl_submit(conn, PHL_JOB(kernels.fails), NULL));
    assert_code(phl_finish(conn, PHL_FOREVER, NULL), PHL_ERROR);
    assert_ok(phl_outcome_free(RUN(fails)));
    assert_code(phl_finish(conn, PHL_FOREVER, NULL), PHL_ERROR);
    assert_ok(phl_submit(conn, PHL_JOB(kernels.nop, PHL_EXECUTOR("elsewhere")), NULL));
    assert_code(phl_finish(conn, PHL_FOREVER, NULL), PHL_ERROR);
    assert_contains(phl_last_error(), "elsewhere");
}

static void ignore(phl_outcome outcome, int state, void *context)
{
    (void)outcome;
    (void)state;
    (void)context;
}

TEST(finish_passes_over_errors_that_were_looked_at)
{
    phl_outcome polled = RUN(fails);
    await_condition(phl_poll(polled) == PHL_ERROR);
    phl_outcome freed = RUN(fails);
    assert_code(phl_wait(freed, PHL_FOREVER), PHL_ERROR);
    assert_ok(phl_outcome_free(freed));
    assert_code(phl_result(RUN(fails), NULL, 0), -EDOM);
    assert_ok(phl_notify(RUN(fails), ignore, NULL));
    assert_code(phl_dispatch(conn, PHL_FOREVER), 1);
    assert_code(phl_finish(conn, PHL_FOREVER, NULL), PHL_DONE);

    assert_fails(RUN(fails), -EDOM);
    RUN(fails, NUMBER(ERANGE), PHL_EXECUTOR("unseen"));
    assert_code(phl_finish(conn, PHL_FOREVER, NULL), PHL_ERROR);
    assert_contains(phl_last_error(), "unseen");
}

TEST(a_kernel_that_peeks_at_a_failed_dependency_has_looked_at_its_error)
{
    for (int peeks = 0; peeks < 2; peeks++) {
        phl_job *job = PUPPET(PHL_AFTER(RUN(fails)), PHL_FLAGS(PHL_RUN_ANYWAY));
        if (peeks)
            assert_code(phl_peek(job, phl_dependency(job, 0)), PHL_ERROR);
        end_done(job);
        assert_code(phl_finish(conn, PHL_FOREVER, NULL), peeks ? PHL_DONE : PHL_ERROR);
    }
}

/* Back-pressure */

static int submit_without_waiting(phl_outcome after, uint32_t flags)
{
    return phl_submit(
        conn, PHL_JOB(kernels.ticket, PHL_AFTER(after), PHL_FLAGS(PHL_NO_WAIT | flags)), NULL);
}

TEST(the_high_water_mark_is_8192_unless_the_client_sets_it)
{
    const size_t marks[] = {0, 1, 10};
    for (size_t i = 0; i < LENGTH(marks); i++) {
        reconnect(marks[i]);
        phl_job *head = PUPPET();
        size_t unfinished = 1;
        int error;
        while (!(error = submit_without_waiting(outcome_of(head), 0)) && unfinished < 10000)
            unfinished++;
        assert_code(error, -EAGAIN);
        assert_int_equal(unfinished, marks[i] ? marks[i] : 8192);
        end_done(head);
        assert_code(phl_finish(conn, PHL_FOREVER, NULL), PHL_DONE);
        assert_int_equal(tickets_drawn(), unfinished - 1);
    }
}

TEST(the_mark_spares_detached_jobs_and_clients_that_jobs_may_wait_for)
{
    reconnect(2);
    phl_outcome head = outcome_of(PUPPET());
    for (int i = 0; i < 3; i++)
        assert_ok(submit_without_waiting(head, PHL_DETACHED));
    assert_ok(submit_without_waiting(head, 0));
    assert_code(submit_without_waiting(head, 0), -EAGAIN);

    phl_outcome gate = new_gate();
    assert_ok(submit_without_waiting(head, 0));
    RUN(nop, PHL_AFTER(gate));
    open_gate(gate);
    assert_code(submit_without_waiting(head, 0), -EAGAIN);

    phl_value x = new_text("x");
    phl_buffer held = hold(x, PHL_READ, NULL);
    assert_ok(submit_without_waiting(head, 0));
    RUN(nop, WRITES(x));
    assert_ok(phl_buffer_release(held));
    assert_code(submit_without_waiting(head, 0), -EAGAIN);
}

static atomic_int submitter;
static atomic_int released;

static void *submit_at_the_mark(void *unused)
{
    (void)unused;
    submitter = gettid();
    int error = phl_submit(conn, PHL_JOB(kernels.nop), NULL);
    return (void *)(intptr_t)(error ? error : released);
}

static bool submitter_sleeps_or_is_gone(void)
{
    char path[64];
    char line[256] = "";
    snprintf(path, sizeof path, "/proc/self/task/%d/stat", submitter);
    FILE *file = fopen(path, "re");
    if (!file)
        return submitter != 0;
    bool gone = !fgets(line, sizeof line, file);
    fclose(file);
    return gone || strstr(line, ") S ");
}

static pthread_t start_submitter(void)
{
    pthread_t thread;
    submitter = released = 0;
    assert_ok(pthread_create(&thread, NULL, submit_at_the_mark, NULL));
    await_condition(submitter_sleeps_or_is_gone());
    /* That may have been a request for the count, which is answered before this one. */
    assert_ok(phl_flush(conn));
    await_condition(submitter_sleeps_or_is_gone());
    return thread;
}

TEST(at_the_mark_a_submit_waits_until_half_have_finished)
{
    phl_job *jobs[8];
    reconnect(LENGTH(jobs));
    phl_value x = new_text("x");
    for (size_t i = 0; i < LENGTH(jobs); i++)
        jobs[i] = PUPPET(WRITES(x));
    pthread_t thread = start_submitter();
    for (size_t i = 0; i < LENGTH(jobs) / 2; i++) {
        released++;
        end_done(jobs[i]);
        assert_done(outcome_of(jobs[i]));
        await_condition(submitter_sleeps_or_is_gone());
    }
    assert_int_equal(join(thread), LENGTH(jobs) / 2);
}

TEST(a_submit_stops_waiting_when_another_thread_makes_an_external)
{
    reconnect(1);
    PUPPET();
    pthread_t thread = start_submitter();
    new_gate();
    assert_int_equal(join(thread), 0);
}

/* Fork, and loss of the daemon */

static phl_value known_value;
static phl_outcome known_outcome;
static phl_buffer known_buffer;

static void assert_calls_give(int code)
{
    char byte;
    void *data;
    phl_id id;
    phl_value value;
    phl_outcome outcome;
    phl_status *now;
    assert_code(phl_flush(conn), code);
    assert_true(*phl_last_error());
    assert_code(phl_submit(conn, PHL_JOB(kernels.nop), NULL), code);
    assert_code(phl_finish(conn, PHL_FOREVER, NULL), code);
    assert_code(phl_plugin_load(conn, plugin_path("fixture"), trust), code);
    assert_code(phl_external_new(conn, &outcome), code);
    assert_code(phl_result(known_outcome, NULL, 0), code);
    assert_code(phl_cancel(known_outcome), code);
    assert_code(phl_outcome_id(known_outcome, &id), code);
    assert_code(phl_value_new(conn, &value), code);
    assert_code(phl_value_get(known_value, &byte, 1), code);
    assert_code(phl_buffer_map(known_buffer, PHL_FOREVER, &data, NULL), code);
    assert_code(phl_status_get(conn, &now), code);
}

/* A value with a granted buffer, a buffer behind that, and a job behind both. */
static void make_known_handles(void **data)
{
    known_value = new_text("x");
    hold(known_value, PHL_WRITE, data);
    assert_ok(phl_acquire(known_value, PHL_READ, &known_buffer, NULL));
    known_outcome = RUN(nop, WRITES(known_value));
}

static void use_the_inherited_connection(void)
{
    assert_calls_give(-ECHILD);
    assert_code(phl_poll(known_outcome), -ECHILD);
    assert_code(phl_dispatch(conn, 0), -ECHILD);
    assert_code(phl_value_free(known_value), -ECHILD);
    reconnect(0);
    assert_done(RUN(nop));
}

TEST(a_forked_child_cannot_use_or_end_the_connection_and_makes_its_own)
{
    make_known_handles(NULL);
    assert_ok(test_process_wait(start_process(use_the_inherited_connection)));
    await_condition(status()->sessions == 1);
    assert_pending(known_outcome);
}

static void *wait_for_the_known_outcome(void *unused)
{
    (void)unused;
    return (void *)(intptr_t)phl_result(known_outcome, NULL, 0);
}

static void lose_the_daemon(int signal, int exit_status)
{
    pthread_t waiter;
    char *data;
    phl_outcome ended = RUN(echo, TEXT("kept"));
    assert_done(ended);
    make_known_handles((void **)&data);
    phl_outcome pending[] = {known_outcome, new_gate(), RUN(spin)};
    assert_ok(phl_flush(conn));
    assert_ok(pthread_create(&waiter, NULL, wait_for_the_known_outcome, NULL));
    assert_ok(kill(server.pid, signal));
    assert_code((int)join(waiter), -ECONNRESET);
    stop_daemon(exit_status);

    for (size_t i = 0; i < LENGTH(pending); i++)
        assert_code(error_of(pending[i])->code, -ECONNRESET);
    assert_result(ended, "kept");
    assert_calls_give(-ECONNRESET);
    assert_int_equal(*data, 'x');
    *data = 'y';
    restart_daemon("--workers=1");
}

TEST(pending_outcomes_fail_and_pointers_stay_valid_when_the_daemon_goes)
{
    lose_the_daemon(SIGKILL, 128 + SIGKILL);
    lose_the_daemon(SIGTERM, 0);
}

TEST(polling_alone_notices_that_the_daemon_is_gone)
{
    phl_outcome gate = new_gate();
    stop_daemon(0);
    await_condition(phl_poll(gate) != PHL_PENDING);
    assert_fails(gate, -ECONNRESET);
}

TEST(a_submit_that_waits_at_the_mark_ends_when_the_daemon_goes)
{
    reconnect(1);
    RUN(spin);
    pthread_t thread = start_submitter();
    stop_daemon(0);
    assert_code((int)join(thread), -ECONNRESET);
}
