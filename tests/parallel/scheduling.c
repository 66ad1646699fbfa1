/* How loops spread, share the workers and stop. */
#include "tests/parallel/common.h"

enum {
    WORKERS = 4,
    MANY = 1 << 20, /* sleeping through them takes far longer than a test may */
};

/* What a loop may remember of the cost of an element, in picoseconds. */
enum {
    UNKNOWN = 0,
    CHEAP = 1000,
    SLOW = 100000000, /* as SLEEP takes at least */
};

static const char *const kinds[] = {"loops.act", "loops.act_map", "loops.act_reduce",
                                    "loops.act_filter"};

struct loop {
    phl_outcome outcome;
    phl_value output;
    struct board *board;
};

#define IN_OUT_BOARD(in, out, board) PHL_ACCESS(phl_read(in), phl_overwrite(out), phl_write(board))

static uint8_t *actions_of(enum action action, size_t count)
{
    return memset(scratch_memory(count), action, count);
}

static phl_value new_board(unsigned party, struct board **board)
{
    phl_value value = new_bytes(&(struct board){.party = party}, sizeof(struct board));
    assert_ok(phl_buffer_release(hold(value, PHL_WRITE, (void **)board)));
    return value;
}

static struct loop start(size_t kind, const uint8_t *actions, size_t count, unsigned party,
                         int64_t timeout)
{
    phl_value in = new_bytes(actions, count);
    struct loop loop = {.output = kind == 0 ? in : new_blank()};
    phl_value board = new_board(party, &loop.board);
    if (kind == 0)
        loop.outcome =
            LOOP("act", PHL_ACCESS(phl_write(in), phl_write(board)), PHL_TIMEOUT(timeout));
    else
        loop.outcome = submit(PHL_JOB(kernel_named(kinds[kind]),
                                      IN_OUT_BOARD(in, loop.output, board), PHL_TIMEOUT(timeout)));
    return loop;
}

TEST(a_few_slow_elements_run_side_by_side)
{
    for (unsigned count = 2; count <= WORKERS; count += 2) {
        load("loops"); /* afresh, because the last to come to a meeting finds it cheap */
        for (size_t kind = 0; kind < LENGTH(kinds); kind++)
            assert_done(start(kind, actions_of(MEET, count), count, count, 0).outcome);
    }
}

TEST(a_loop_spreads_over_its_executor_and_no_further)
{
    load("loops");
    assert_ok(phl_executor_create(
        conn, &(phl_executor_spec){sizeof(phl_executor_spec), "half", NULL, WORKERS / 2, 0}));
    struct board *board;
    phl_value board_value = new_board(0, &board);
    phl_value actions = new_bytes(actions_of(HOLD, 100), 100);
    phl_outcome outcome =
        LOOP("act", PHL_ACCESS(phl_write(actions), phl_write(board_value)), PHL_EXECUTOR("half"));
    await_condition(board->arrived >= WORKERS / 2);
    assert_done(RUN(append, TEXT("a"), WRITES(new_blank())));
    assert_code(phl_cancel(outcome), PHL_AFTER_START);
    assert_done(stop_of(outcome));
    assert_int_equal(board->calls, WORKERS / 2);
}

/* Starts a parallel-for as if its last job had found that an element takes so many picoseconds. */
static struct loop start_with_cost(uint64_t cost, const uint8_t *actions, size_t count,
                                   unsigned party)
{
    struct loop loop = {.output = new_bytes(actions, count)};
    phl_value board = new_board(party, &loop.board);
    loop.board->cost = cost;
    loop.outcome = LOOP("act_with_cost", PHL_ACCESS(phl_write(loop.output), phl_write(board)));
    return loop;
}

static int count_helpers(const phl_job_info *info, void *count)
{
    *(unsigned *)count += strstr(info->kernel, ".helper") && info->phase != PHL_ENDED;
    return 0;
}

TEST(a_loop_begins_with_helpers_unless_it_was_cheap)
{
    const struct {
        uint64_t cost;
        unsigned helpers;
    } cases[] = {{CHEAP, 0}, {UNKNOWN, WORKERS - 1}, {SLOW, WORKERS - 1}};
    load("loops");
    for (size_t i = 0; i < LENGTH(cases); i++) {
        struct loop loop = start_with_cost(cases[i].cost, actions_of(HOLD, 8), 8, 0);
        /* The job spawns its helpers before its first chunk, and none of them can end. */
        await_condition(loop.board->arrived > cases[i].helpers);
        unsigned helpers = 0;
        assert_ok(phl_jobs_list(conn, count_helpers, &helpers));
        assert_int_equal(helpers, cases[i].helpers);
        assert_code(phl_cancel(loop.outcome), PHL_AFTER_START);
        assert_done(stop_of(loop.outcome));
    }
}

TEST(a_loop_that_was_cheap_spreads_when_it_turns_slow)
{
    load("loops");
    assert_done(start_with_cost(CHEAP, (uint8_t[]){SLEEP, MEET, MEET}, 3, 2).outcome);
}

TEST(a_loop_remembers_what_an_element_took)
{
    const uint64_t earlier[] = {UNKNOWN, CHEAP, UINT64_MAX};
    load("loops");
    for (size_t i = 0; i < LENGTH(earlier); i++) {
        uint64_t began = time_on(CLOCK_MONOTONIC);
        struct loop loop = start_with_cost(earlier[i], actions_of(SLEEP, 1), 1, 0);
        assert_done(loop.outcome);
        assert_in_range(loop.board->cost, SLOW, (time_on(CLOCK_MONOTONIC) - began) * 1000);
    }
}

/* An interruption shortens the next few chunks. It would take hundreds of them to fail this. */
TEST(cheap_elements_come_in_long_chunks_and_slow_ones_singly)
{
    load("loops");
    struct loop cheap = start(0, actions_of(NOTHING, MANY), MANY, 0, 0);
    assert_done(cheap.outcome);
    assert_true(cheap.board->in_long_chunks > MANY / 2);
    struct loop slow = start(0, actions_of(SLEEP, 256), 256, 0, 0);
    assert_done(slow.outcome);
    assert_int_equal(slow.board->calls, 256);
}

TEST(the_first_failure_in_the_value_is_the_error_of_the_job)
{
    enum {
        COUNT = 50000
    };
    load("loops");
    for (size_t kind = 0; kind < LENGTH(kinds); kind++) {
        uint8_t *actions = actions_of(FAIL, COUNT);
        memset(actions, NOTHING, 31337);
        struct loop loop = start(kind, actions, COUNT, 0, 0);
        assert_fails(loop.outcome, -EDOM);
        assert_string_equal(error_of(loop.outcome)->message, "element 31337 is bad");
        assert_string_equal(error_of(loop.outcome)->kernel, kinds[kind]);
        assert_origin(loop.outcome, loop.outcome);
        assert_string_equal(text_in(loop.output, PHL_READ), "EDOM");
        assert_fails(start(kind, actions_of(RETURN_ERROR, 9), 9, 0, 0).outcome, -ERANGE);
        assert_fails(start(kind, actions_of(RETURN_NUMBER, 9), 9, 0, 0).outcome, -EINVAL);
    }
    phl_outcome added =
        LOOP("act_reduce", TEXT("refuse"),
             IN_OUT_BOARD(new_zeros(9), new_blank(), new_zeros(sizeof(struct board))));
    assert_fails(added, -EOVERFLOW);
    assert_string_equal(error_of(added)->message, "the sum is too large");
}

TEST(a_failure_stops_the_chunks_behind_it)
{
    load("loops");
    for (size_t kind = 0; kind < LENGTH(kinds); kind++) {
        uint8_t *actions = actions_of(HOLD, 100);
        actions[0] = MEET_AND_FAIL;
        struct loop loop = start(kind, actions, 100, WORKERS, 0);
        assert_fails(loop.outcome, -EDOM);
        assert_int_equal(loop.board->released, WORKERS - 1);
        assert_int_equal(loop.board->calls, WORKERS);
    }
}

TEST(a_cancel_reaches_every_chunk)
{
    load("loops");
    for (size_t kind = 0; kind < LENGTH(kinds); kind++) {
        struct loop loop = start(kind, actions_of(HOLD, 100), 100, 0, 0);
        await_condition(loop.board->arrived == WORKERS);
        assert_code(phl_cancel(loop.outcome), PHL_AFTER_START);
        assert_string_equal(text_in(loop.output, PHL_READ), "ECANCELED");
        assert_int_equal(loop.board->released, WORKERS);
        assert_int_equal(loop.board->calls, WORKERS);
    }
    assert_int_equal(status()->late_errors, 0);
}

static int find_helper(const phl_worker_info *info, void *id)
{
    if (strstr(info->kernel, ".helper"))
        *(phl_id *)id = info->job;
    return 0;
}

TEST_WITH(a_helper_that_is_canceled_alone_leaves_no_gap_unnoticed, "--workers=2")
{
    load("loops");
    struct loop loop = start(0, actions_of(MEET, 2), 2, 3, 0);
    await_condition(loop.board->arrived == 2);
    phl_id helper = 0;
    assert_ok(phl_workers_list(conn, find_helper, &helper));
    phl_connection *other = connect_again(0);
    phl_outcome opened;
    assert_ok(phl_outcome_open(other, helper, &opened));
    assert_code(phl_cancel(opened), PHL_AFTER_START);
    phl_disconnect(other);
    loop.board->arrived++; /* lets the other element finish */
    assert_code(phl_finish(conn, PHL_FOREVER, NULL), PHL_ERROR);
    assert_canceled(loop.outcome);
    assert_int_equal(error_of(loop.outcome)->origin, helper);
}

TEST(a_timeout_stops_a_function_that_never_asks)
{
    load("loops");
    struct loop loop = start(0, actions_of(SLEEP, MANY), MANY, 0, PHL_MS(5));
    assert_fails(loop.outcome, -ETIMEDOUT);
    assert_done(stop_of(loop.outcome));
    assert_true(loop.board->slept < MANY);
}

static int is_busy(const phl_worker_info *info, void *unused)
{
    (void)unused;
    return (int)info->busy;
}

TEST_WITH(other_jobs_and_a_pause_get_through, "--workers=2")
{
    load("loops");
    struct loop loop = start(0, actions_of(SLEEP, MANY), MANY, 0, 0);
    await_condition(info_of(loop.outcome)->progress_done > 10);
    assert_int_equal(info_of(loop.outcome)->progress_total, MANY);
    assert_done(RUN(append, TEXT("a"), WRITES(new_blank())));
    assert_code(phl_pause(conn), 1);
    await_condition(phl_workers_list(conn, is_busy, NULL) == 0);
    assert_code(phl_cancel(loop.outcome), PHL_AFTER_START);
    assert_done(stop_of(loop.outcome));
    assert_true(loop.board->slept < MANY);
}

TEST(a_crash_fails_the_loop_and_the_next_one_runs)
{
    if (trust)
        return;
    load("loops");
    for (size_t kind = 0; kind < LENGTH(kinds); kind++) {
        struct loop loop = start(kind, actions_of(MEET_AND_CRASH, 100), 100, 1 + kind, 0);
        assert_fails(loop.outcome, -EOWNERDEAD);
        assert_string_equal(text_in(loop.output, PHL_READ), "EOWNERDEAD");
    }
    assert_done(start(0, actions_of(MEET, WORKERS), WORKERS, WORKERS, 0).outcome);
}

TEST(a_blocking_loop_keeps_off_the_workers_and_no_client_finds_a_helper)
{
    load("loops");
    uint8_t workers[64];
    phl_value value = new_zeros(sizeof workers);
    LOOP("act_blocking", WRITES(value));
    assert_ok(phl_value_get(value, workers, sizeof workers));
    for (size_t i = 0; i < sizeof workers; i++)
        assert_true(workers[i] >= WORKERS);
    assert_code(phl_kernel_find(conn, "loops.act.helper", &(phl_kernel){0}), -ENOENT);
}
