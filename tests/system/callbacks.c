/* Callbacks, phl_dispatch() and the descriptor for event loops. */
#include "tests/system/remote.h"

#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>

struct sighting {
    int calls;
    int state;
    phl_outcome outcome;
    int size;
    char result[PHL_RESULT_MAX + 1];
};

static void record(phl_outcome outcome, int state, void *context)
{
    struct sighting *sighting = context;
    sighting->calls++;
    sighting->state = state;
    sighting->outcome = outcome;
    sighting->size = phl_result(outcome, sighting->result, PHL_RESULT_MAX);
}

static struct sighting *watch(phl_outcome outcome)
{
    struct sighting *sighting = scratch_memory(sizeof *sighting);
    assert_ok(phl_notify(outcome, record, sighting));
    return sighting;
}

static void dispatch_exactly(int count)
{
    while (count > 0) {
        int ran = phl_dispatch(conn, PHL_FOREVER);
        assert_in_range(ran, 1, count);
        count -= ran;
    }
    assert_ok(phl_flush(conn));
    assert_code(phl_dispatch(conn, 0), 0);
}

static bool is_readable(int milliseconds)
{
    struct pollfd entry = {.fd = phl_descriptor(conn), .events = POLLIN};
    return poll(&entry, 1, milliseconds) == 1;
}

TEST(a_callback_runs_once_and_only_from_dispatch)
{
    phl_outcome gate = new_gate();
    phl_outcome jobs[] = {RUN(nop, PHL_AFTER(gate)), RUN(fails, PHL_AFTER(gate)),
                          RUN(quits, PHL_AFTER(gate))};
    const int states[] = {PHL_DONE, PHL_ERROR, PHL_CANCELED};
    struct sighting *sightings[] = {watch(jobs[0]), watch(jobs[1]), watch(jobs[2])};
    assert_code(phl_dispatch(conn, PHL_MS(1)), 0);
    open_gate(gate);
    for (size_t i = 0; i < LENGTH(jobs); i++) {
        assert_code(phl_wait(jobs[i], PHL_FOREVER), states[i]);
        assert_int_equal(sightings[i]->calls, 0);
    }
    dispatch_exactly(LENGTH(jobs));
    for (size_t i = 0; i < LENGTH(jobs); i++) {
        assert_int_equal(sightings[i]->calls, 1);
        assert_int_equal(sightings[i]->state, states[i]);
        assert_int_equal(sightings[i]->outcome.bits, jobs[i].bits);
    }
}

TEST(each_callback_on_an_outcome_that_was_already_final_runs)
{
    phl_outcome job = RUN(nop);
    assert_done(job);
    struct sighting *first = watch(job);
    struct sighting *second = watch(job);
    assert_int_equal(first->calls + second->calls, 0);
    dispatch_exactly(2);
    assert_int_equal(first->calls, 1);
    assert_int_equal(second->calls, 1);
}

TEST(a_callback_has_a_valid_handle_also_if_it_was_freed)
{
    phl_outcome gate = new_gate();
    phl_outcome job = RUN(echo, TEXT("kept"), PHL_AFTER(gate));
    struct sighting *sighting = watch(job);
    assert_ok(phl_outcome_free(job));
    open_gate(gate);
    dispatch_exactly(1);
    assert_string_equal(sighting->result, "kept");
    assert_code(phl_poll(job), -ESTALE);
}

TEST(freeing_an_external_fails_it_also_under_a_callback)
{
    phl_outcome gate = new_gate();
    struct sighting *sighting = watch(gate);
    assert_ok(phl_outcome_free(gate));
    dispatch_exactly(1);
    assert_code(sighting->size, -EOWNERDEAD);
}

static void use_the_library(phl_outcome outcome, int state, void *context)
{
    assert_int_equal(state, PHL_DONE);
    assert_ok(phl_outcome_free(outcome));
    phl_outcome job = RUN(look, READS(new_text("inner")));
    assert_done(job);
    assert_ok(phl_notify(job, record, context));
    assert_code(phl_finish(conn, PHL_FOREVER, NULL), PHL_DONE);
    assert_true(phl_dispatch(conn, 0) >= 0);
}

TEST(a_callback_may_call_the_library)
{
    struct sighting inner = {0};
    assert_ok(phl_notify(RUN(nop), use_the_library, &inner));
    while (!inner.calls)
        assert_true(phl_dispatch(conn, PHL_FOREVER) > 0);
    assert_string_equal(inner.result, "inner");
}

TEST(callbacks_that_have_not_run_at_disconnect_never_do)
{
    phl_outcome job = RUN(nop);
    struct sighting *due = watch(job);
    struct sighting *pending = watch(new_gate());
    assert_done(job);
    reconnect(0);
    dispatch_exactly(0);
    assert_int_equal(due->calls + pending->calls, 0);
}

TEST(the_descriptor_wakes_an_event_loop)
{
    phl_job *job = PUPPET();
    struct sighting *sighting = watch(outcome_of(job));
    await_step(job);
    assert_false(is_readable(0));
    end_done(job);
    while (!sighting->calls) {
        assert_true(is_readable(-1));
        assert_true(phl_dispatch(conn, 0) >= 0);
    }
}

TEST(the_descriptor_stays_readable_until_the_callback_has_run)
{
    phl_outcome gate = new_gate();
    watch(gate);
    open_gate(gate);
    assert_done(gate);
    assert_ok(phl_flush(conn));
    assert_true(is_readable(0));
    dispatch_exactly(1);
    assert_false(is_readable(0));
    watch(gate);
    assert_true(is_readable(0));
    dispatch_exactly(1);
    assert_false(is_readable(0));
}

TEST(loss_of_the_daemon_runs_the_callbacks)
{
    struct sighting *sighting = watch(new_gate());
    stop_daemon(0);
    assert_true(is_readable(-1));
    assert_code(phl_dispatch(conn, PHL_FOREVER), 1);
    assert_int_equal(sighting->state, PHL_ERROR);
    assert_code(sighting->size, -ECONNRESET);
}

enum {
    CALLBACKS = 2000
};
static atomic_int calls[CALLBACKS];
static atomic_int total;

static void count(phl_outcome outcome, int state, void *counter)
{
    if (state == PHL_DONE && phl_outcome_free(outcome) == 0)
        ++*(atomic_int *)counter;
    total++;
}

static void *dispatch_until_all_ran(void *unused)
{
    while (total < CALLBACKS && phl_dispatch(conn, PHL_MS(1)) >= 0)
        continue;
    return unused;
}

TEST(threads_that_dispatch_together_run_each_callback_once)
{
    pthread_t threads[3];
    total = 0;
    for (size_t i = 0; i < LENGTH(threads); i++)
        assert_ok(pthread_create(&threads[i], NULL, dispatch_until_all_ran, NULL));
    for (size_t i = 0; i < CALLBACKS; i++) {
        calls[i] = 0;
        assert_ok(phl_notify(RUN(nop), count, &calls[i]));
    }
    for (size_t i = 0; i < LENGTH(threads); i++)
        assert_ok(pthread_join(threads[i], NULL));
    for (size_t i = 0; i < CALLBACKS; i++)
        assert_int_equal(calls[i], 1);
}
