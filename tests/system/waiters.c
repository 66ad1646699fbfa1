/*
 * Many threads that wait on one connection, and signals that interrupt them. Linux counts how often
 * each thread has slept, and shows where it sleeps.
 */
#include "tests/system/shorthand.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    THREADS = 48,
    REPLIES = 400,
    MOST_SLEEPS = REPLIES / 4, /* for a thread, on average: far fewer than one for each reply */
};

static struct waiter {
    pthread_t thread;
    _Atomic pid_t id;
    int (*wait)(struct waiter *waiter);
    phl_outcome outcome;
    int result;
    char error[128];
    bool has_its_mask; /* after the call */
    long sleeps;
} waiters[THREADS];

static atomic_uint begun, returned;

static long sleeps_of_this_thread(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

static void *be_waiter(void *context)
{
    struct waiter *waiter = context;
    long before = sleeps_of_this_thread();
    waiter->id = gettid();
    begun++;
    waiter->result = waiter->wait(waiter);
    snprintf(waiter->error, sizeof waiter->error, "%s", phl_last_error());
    sigset_t mask;
    pthread_sigmask(SIG_SETMASK, NULL, &mask);
    waiter->has_its_mask = !sigismember(&mask, SIGUSR1);
    waiter->sleeps = sleeps_of_this_thread() - before;
    returned++;
    return NULL;
}

static void start_waiters(int (*wait)(struct waiter *))
{
    begun = returned = 0;
    for (size_t i = 0; i < THREADS; i++) {
        waiters[i].wait = wait;
        assert_ok(pthread_create(&waiters[i].thread, NULL, be_waiter, &waiters[i]));
    }
    await_condition(begun == THREADS);
}

static void get_replies(void)
{
    for (size_t i = 0; i < REPLIES; i++)
        assert_ok(phl_flush(conn));
    assert_int_equal(returned, 0);
}

static void join_waiters(int result)
{
    long sleeps = 0;
    for (size_t i = 0; i < THREADS; i++) {
        assert_ok(pthread_join(waiters[i].thread, NULL));
        assert_code(waiters[i].result, result);
        sleeps += waiters[i].sleeps;
    }
    assert_in_range(sleeps, 0, THREADS * MOST_SLEEPS);
}

static int wait_for_outcome(struct waiter *waiter)
{
    return phl_wait(waiter->outcome, PHL_FOREVER);
}

static int finish(struct waiter *waiter)
{
    (void)waiter;
    return phl_finish(conn, PHL_FOREVER, NULL);
}

static int submit_one(struct waiter *waiter)
{
    (void)waiter;
    return phl_submit(conn, PHL_JOB(kernels.echo), NULL);
}

static int dispatch(struct waiter *waiter)
{
    (void)waiter;
    int ran;
    while ((ran = phl_dispatch(conn, PHL_FOREVER)) == 0)
        continue;
    return ran;
}

static void ignore(phl_outcome outcome, int state, void *context)
{
    (void)outcome, (void)state, (void)context;
}

TEST(an_outcome_wakes_only_those_who_wait_for_it)
{
    for (size_t i = 0; i < THREADS; i++)
        waiters[i].outcome = i % 2 ? waiters[i - 1].outcome : new_gate();
    start_waiters(wait_for_outcome);
    get_replies();
    for (size_t i = 0; i < THREADS; i += 2) {
        open_gate(waiters[i].outcome);
        await_condition(returned == i + 2);
    }
    join_waiters(PHL_DONE);
}

TEST(freeing_an_outcome_wakes_those_who_wait_for_it)
{
    phl_outcome gate = new_gate();
    for (size_t i = 0; i < THREADS; i++)
        waiters[i].outcome = ALL(gate);
    start_waiters(wait_for_outcome);
    get_replies();
    for (size_t i = 0; i < THREADS; i++)
        assert_ok(phl_outcome_free(waiters[i].outcome));
    join_waiters(-ESTALE);
}

TEST(finishers_sleep_through_replies_and_through_jobs_that_are_not_the_last)
{
    phl_outcome gate = new_gate();
    RUN(echo, PHL_AFTER(gate));
    start_waiters(finish);
    get_replies();
    for (size_t i = 0; i < REPLIES / 2; i++) {
        phl_outcome next = new_gate();
        RUN(echo, PHL_AFTER(next));
        open_gate(gate);
        gate = next;
    }
    assert_int_equal(returned, 0);
    open_gate(gate);
    join_waiters(PHL_DONE);
}

TEST(submitters_at_the_mark_sleep_through_replies)
{
    reconnect(1);
    phl_outcome spinning = RUN(spin);
    start_waiters(submit_one);
    get_replies();
    assert_true(phl_cancel(spinning) > 0);
    join_waiters(0);
}

TEST(a_callback_wakes_one_dispatcher)
{
    start_waiters(dispatch);
    get_replies();
    for (size_t i = 0; i < THREADS; i++) {
        assert_ok(phl_notify(RUN(echo), ignore, NULL));
        await_condition(returned == i + 1);
    }
    join_waiters(1);
}

/* Each kind of wait, with timeouts that make the reader and the thread that asks leave early. */
static int mix(struct waiter *waiter)
{
    size_t kind = (size_t)(waiter - waiters) % 4;
    int error = 0;
    for (int i = 0; error >= 0 && i < 20; i++) {
        phl_outcome outcome;
        error = phl_submit(conn, PHL_JOB(kernels.echo), &outcome);
        if (error >= 0)
            error = kind < 2 ? phl_wait(outcome, kind ? 30000 : PHL_FOREVER)
                             : phl_finish(conn, kind == 2 ? 30000 : PHL_FOREVER, NULL);
        if (error >= 0)
            error = phl_outcome_free(outcome);
    }
    return error;
}

TEST(no_waiter_is_left_behind_by_those_who_give_up)
{
    reconnect(4);
    start_waiters(mix);
    for (size_t i = 0; i < THREADS; i++) {
        assert_ok(pthread_join(waiters[i].thread, NULL));
        assert_ok(waiters[i].result);
    }
}

TEST(all_waiters_wake_when_the_daemon_goes)
{
    start_waiters(dispatch);
    get_replies();
    stop_daemon(0);
    join_waiters(-ECONNRESET);
    restart_daemon("--workers=1");
}

/* Signals */

static atomic_uint handled;
static phl_value value;
static phl_buffer buffer;

static void count_signal(int number)
{
    (void)number;
    handled++;
}

static void catch_signal(int flags)
{
    handled = 0;
    assert_ok(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = count_signal, .sa_flags = flags},
                        NULL));
}

static void be_interruptible(size_t high_water)
{
    catch_signal(SA_RESTART);
    reconnect_with(high_water, PHL_INTERRUPTIBLE);
}

/* Whether it is in ppoll() with a signal mask, as an interruptible sleep is, or without one. */
static bool is_polling(pid_t thread, bool with_mask)
{
    char text[256];
    snprintf(text, sizeof text, "/proc/self/task/%d/syscall", thread);
    int fd = open(text, O_RDONLY | O_CLOEXEC);
    memset(text, 0, sizeof text);
    assert_true(read(fd, text, sizeof text - 1) > 0);
    close(fd);
    char *rest = text;
    unsigned long long call[5]; /* its number and four arguments */
    for (size_t i = 0; i < LENGTH(call); i++)
        call[i] = strtoull(rest, &rest, 0);
    return call[0] == SYS_ppoll && (call[4] != 0) == with_mask;
}

static void start_waiter(struct waiter *waiter, int (*wait)(struct waiter *))
{
    waiter->wait = wait;
    waiter->id = 0;
    assert_ok(pthread_create(&waiter->thread, NULL, be_waiter, waiter));
}

/* The first thread that sleeps polls the socket, and the later ones sleep behind it. */
static void put_to_sleep(struct waiter *waiter, int (*wait)(struct waiter *))
{
    start_waiter(waiter, wait);
    await_condition(waiter->id && is_polling(waiter->id, true));
}

static void signal_in_plain_sleep(struct waiter *waiter, int (*wait)(struct waiter *))
{
    start_waiter(waiter, wait);
    await_condition(waiter->id && is_polling(waiter->id, false));
    assert_ok(pthread_kill(waiter->thread, SIGUSR1));
    await_condition(handled == 1);
}

static void join_waiter(struct waiter *waiter, int result)
{
    assert_ok(pthread_join(waiter->thread, NULL));
    assert_code(waiter->result, result);
    assert_true(waiter->has_its_mask);
}

static void interrupt(struct waiter *waiter)
{
    assert_ok(pthread_kill(waiter->thread, SIGUSR1));
    join_waiter(waiter, -EINTR);
    assert_contains(waiter->error, "signal");
}

static int get_result(struct waiter *waiter)
{
    return phl_result(waiter->outcome, NULL, 0);
}

static int map(struct waiter *waiter)
{
    (void)waiter;
    return phl_buffer_map(buffer, PHL_FOREVER, &(void *){NULL}, NULL);
}

static int resize(struct waiter *waiter)
{
    (void)waiter;
    return phl_buffer_resize(buffer, 2, NULL);
}

static int get(struct waiter *waiter)
{
    (void)waiter;
    return phl_value_get(value, (char[3]){0}, 3);
}

static int set(struct waiter *waiter)
{
    (void)waiter;
    return phl_value_set(value, "longer", 6);
}

static int flush(struct waiter *waiter)
{
    (void)waiter;
    return phl_flush(conn);
}

TEST(a_signal_ends_each_kind_of_wait_at_the_socket_and_behind_it)
{
    static int (*const waits[])(struct waiter *) = {
        wait_for_outcome, get_result, finish, dispatch, map, resize, get, set};
    be_interruptible(0);
    phl_outcome gate = new_gate();
    value = new_text("ab");
    waiters[0].outcome = waiters[1].outcome =
        RUN(append, TEXT("c"), WRITES(value), PHL_AFTER(gate));
    assert_ok(phl_acquire(value, PHL_WRITE, &buffer, NULL));
    for (size_t i = 0; i < 2 * LENGTH(waits); i++) {
        catch_signal(i % 2 ? SA_RESTART : 0);
        put_to_sleep(&waiters[0], waits[i / 2]);
        put_to_sleep(&waiters[1], waits[i / 2]);
        interrupt(&waiters[1]);
        interrupt(&waiters[0]);
    }

    open_gate(gate);
    assert_code(finish(NULL), PHL_DONE);
    assert_ok(map(NULL));
    assert_ok(phl_buffer_release(buffer));
    assert_text(value, "abc");
}

TEST(an_interrupted_reader_leaves_the_socket_to_the_others)
{
    be_interruptible(0);
    phl_outcome gate = new_gate();
    for (size_t i = 0; i < 4; i++) {
        waiters[i].outcome = gate;
        put_to_sleep(&waiters[i], wait_for_outcome);
    }
    interrupt(&waiters[0]);
    interrupt(&waiters[1]);
    open_gate(gate);
    join_waiter(&waiters[2], PHL_DONE);
    join_waiter(&waiters[3], PHL_DONE);
}

/* A buffer that it left would be granted, and keep the later accesses waiting. */
TEST(an_interrupted_set_leaves_the_epoch_as_it_was_and_no_buffer)
{
    be_interruptible(0);
    const phl_value values[] = {new_text("old"), new_failed("old")};
    for (size_t i = 0; i < LENGTH(values); i++) {
        value = values[i];
        phl_buffer held = hold(value, PHL_READ | PHL_RECOVER, NULL);
        put_to_sleep(&waiters[0], set);
        interrupt(&waiters[0]);
        assert_ok(phl_buffer_release(held));
        assert_text(value, i == 0 ? "old" : "EDOM");
        assert_remains(value, "old");
        assert_ok(set(NULL));
        assert_text(value, "longer");
    }
}

static int draw_ticket(struct waiter *waiter)
{
    return phl_submit(conn, PHL_JOB(kernels.ticket), &waiter->outcome);
}

TEST(an_interrupted_submit_has_submitted_nothing)
{
    be_interruptible(1);
    phl_outcome spinning = RUN(spin);
    for (size_t i = 0; i < 3; i++) {
        waiters[i].outcome = (phl_outcome){0};
        put_to_sleep(&waiters[i], draw_ticket);
    }
    interrupt(&waiters[1]);
    interrupt(&waiters[0]);
    assert_true(!waiters[0].outcome.bits && !waiters[1].outcome.bits);
    assert_true(phl_cancel(spinning) > 0);
    join_waiter(&waiters[2], 0);
    assert_done(waiters[2].outcome);
    assert_int_equal(tickets_drawn(), 1);
}

static atomic_bool is_flooding;

static int flood(struct waiter *waiter)
{
    int error = 0;
    while (error == 0 && is_flooding)
        error = flush(waiter);
    return error;
}

/* Each wait gets one signal, so it would never end if it missed that. */
TEST(a_reader_misses_no_signal_while_it_reads_for_others)
{
    be_interruptible(0);
    waiters[0].outcome = new_gate();
    for (size_t round = 0; round < 40; round++) {
        put_to_sleep(&waiters[0], wait_for_outcome);
        is_flooding = true;
        for (size_t i = 1; i < 4; i++)
            start_waiter(&waiters[i], flood);
        for (size_t i = 0; i <= round % 8; i++)
            assert_ok(phl_flush(conn));
        interrupt(&waiters[0]);
        is_flooding = false;
        for (size_t i = 1; i < 4; i++)
            join_waiter(&waiters[i], 0);
    }
}

TEST(a_signal_ends_no_wait_for_a_reply)
{
    be_interruptible(0);
    assert_ok(kill(server.pid, SIGSTOP));
    await_frozen(server.pid);
    signal_in_plain_sleep(&waiters[0], flush);
    thaw(server.pid);
    join_waiter(&waiters[0], 0);
}

TEST(a_signal_ends_no_wait_without_the_flag)
{
    catch_signal(0);
    waiters[0].outcome = new_gate();
    signal_in_plain_sleep(&waiters[0], wait_for_outcome);
    open_gate(waiters[0].outcome);
    join_waiter(&waiters[0], PHL_DONE);
}

TEST(a_wait_that_gets_no_descriptor_fails_and_can_be_repeated)
{
    be_interruptible(0);
    phl_outcome gate = waiters[0].outcome = new_gate();
    put_to_sleep(&waiters[0], wait_for_outcome);
    struct rlimit limit;
    assert_ok(getrlimit(RLIMIT_NOFILE, &limit));
    assert_ok(setrlimit(RLIMIT_NOFILE, &(struct rlimit){3, limit.rlim_max}));
    int result = phl_wait(gate, PHL_FOREVER);
    assert_ok(setrlimit(RLIMIT_NOFILE, &limit));
    assert_code(result, -EMFILE);
    assert_contains(phl_last_error(), "eventfd");
    assert_code(phl_wait(gate, PHL_MS(1)), PHL_PENDING);
    open_gate(gate);
    join_waiter(&waiters[0], PHL_DONE);
}
