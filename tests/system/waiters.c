/* Many threads that wait on one connection. Linux counts how often each of them has slept. */
#include "tests/system/shorthand.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/resource.h>

enum {
    THREADS = 48,
    REPLIES = 400,
    MOST_SLEEPS = REPLIES / 4, /* for a thread, on average: far fewer than one for each reply */
};

static struct waiter {
    pthread_t thread;
    int (*wait)(struct waiter *waiter);
    phl_outcome outcome;
    int result;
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
    begun++;
    waiter->result = waiter->wait(waiter);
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
