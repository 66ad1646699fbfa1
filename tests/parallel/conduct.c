/* How loops spread, share the workers and stop. */
#include "tests/parallel/stage.h"

enum {
    WORKERS = 4,
    MANY = 1 << 20, /* dawdling through them takes far longer than a test may */
};

static const char *const kinds[] = {"loops.act", "loops.act_map", "loops.act_reduce",
                                    "loops.act_filter"};

struct play {
    phl_outcome outcome;
    phl_value output;
    struct board *board;
};

#define IN_OUT_BOARD(in, out, board) PHL_ACCESS(phl_read(in), phl_overwrite(out), phl_write(board))

static uint8_t *deeds_of(enum deed deed, size_t count)
{
    return memset(scratch_memory(count), deed, count);
}

static phl_value new_board(unsigned party, struct board **board)
{
    phl_value value = new_bytes(&(struct board){.party = party}, sizeof(struct board));
    assert_ok(phl_buffer_release(hold(value, PHL_WRITE, (void **)board)));
    return value;
}

static struct play start(size_t kind, const uint8_t *deeds, size_t count, unsigned party,
                         int64_t timeout)
{
    phl_value in = new_bytes(deeds, count);
    struct play play = {.output = kind == 0 ? in : new_blank()};
    phl_value board = new_board(party, &play.board);
    if (kind == 0)
        play.outcome =
            LOOP("act", PHL_ACCESS(phl_write(in), phl_write(board)), PHL_TIMEOUT(timeout));
    else
        play.outcome = submit(PHL_JOB(kernel_named(kinds[kind]),
                                      IN_OUT_BOARD(in, play.output, board), PHL_TIMEOUT(timeout)));
    return play;
}

TEST(a_few_slow_elements_run_side_by_side)
{
    for (unsigned count = 2; count <= WORKERS; count += 2) {
        load("loops"); /* afresh, because the last to come to a meeting finds it cheap */
        for (size_t kind = 0; kind < LENGTH(kinds); kind++)
            assert_done(start(kind, deeds_of(MEET, count), count, count, 0).outcome);
    }
}

TEST(a_loop_spreads_over_its_executor_and_no_further)
{
    load("loops");
    assert_ok(phl_executor_create(
        conn, &(phl_executor_spec){sizeof(phl_executor_spec), "half", NULL, WORKERS / 2, 0}));
    struct board *board;
    phl_value board_value = new_board(0, &board);
    phl_value deeds = new_bytes(deeds_of(HOLD, 100), 100);
    phl_outcome outcome =
        LOOP("act", PHL_ACCESS(phl_write(deeds), phl_write(board_value)), PHL_EXECUTOR("half"));
    await_condition(board->arrived >= WORKERS / 2);
    assert_done(RUN(append, TEXT("a"), WRITES(new_blank())));
    assert_code(phl_cancel(outcome), PHL_AFTER_START);
    assert_done(stop_of(outcome));
    assert_int_equal(board->calls, WORKERS / 2);
}

static int add_steps(const phl_worker_info *info, void *steps)
{
    *(uint64_t *)steps += info->steps;
    return 0;
}

static uint64_t steps_of(size_t count, unsigned *calls)
{
    uint64_t before = 0;
    uint64_t after = 0;
    assert_ok(phl_workers_list(conn, add_steps, &before));
    struct play play = start(0, deeds_of(REST, count), count, 0, 0);
    assert_done(play.outcome);
    assert_ok(phl_workers_list(conn, add_steps, &after));
    *calls = play.board->calls;
    return after - before;
}

/* A busy machine makes any element look slow now and then, so these try until it does not. */
TEST(cheap_elements_come_in_long_chunks_and_a_few_of_them_get_no_helpers)
{
    load("loops");
    unsigned calls;
    await_condition(steps_of(8, &calls) == 1);
    await_condition(steps_of(MANY, &calls) > 0 && calls < MANY / 256);
}

TEST(a_loop_that_was_cheap_spreads_when_it_turns_slow)
{
    load("loops");
    unsigned calls;
    await_condition(steps_of(8, &calls) == 1);
    assert_done(start(0, (uint8_t[]){DAWDLE, MEET, MEET}, 3, 2, 0).outcome);
}

TEST(the_first_failure_in_the_value_is_the_error_of_the_job)
{
    enum {
        COUNT = 50000
    };
    load("loops");
    for (size_t kind = 0; kind < LENGTH(kinds); kind++) {
        uint8_t *deeds = deeds_of(FAIL, COUNT);
        memset(deeds, REST, 31337);
        struct play play = start(kind, deeds, COUNT, 0, 0);
        assert_fails(play.outcome, -EDOM);
        assert_string_equal(error_of(play.outcome)->message, "element 31337 is bad");
        assert_string_equal(error_of(play.outcome)->kernel, kinds[kind]);
        assert_origin(play.outcome, play.outcome);
        assert_string_equal(text_in(play.output, PHL_READ), "EDOM");
        assert_fails(start(kind, deeds_of(RETURN_ERROR, 9), 9, 0, 0).outcome, -ERANGE);
        assert_fails(start(kind, deeds_of(RETURN_NUMBER, 9), 9, 0, 0).outcome, -EINVAL);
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
        uint8_t *deeds = deeds_of(HOLD, 100);
        deeds[0] = MEET_AND_FAIL;
        struct play play = start(kind, deeds, 100, WORKERS, 0);
        assert_fails(play.outcome, -EDOM);
        assert_int_equal(play.board->released, WORKERS - 1);
        assert_int_equal(play.board->calls, WORKERS);
    }
}

TEST(a_cancel_reaches_every_chunk)
{
    load("loops");
    for (size_t kind = 0; kind < LENGTH(kinds); kind++) {
        struct play play = start(kind, deeds_of(HOLD, 100), 100, 0, 0);
        await_condition(play.board->arrived == WORKERS);
        assert_code(phl_cancel(play.outcome), PHL_AFTER_START);
        assert_string_equal(text_in(play.output, PHL_READ), "ECANCELED");
        assert_int_equal(play.board->released, WORKERS);
        assert_int_equal(play.board->calls, WORKERS);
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
    struct play play = start(0, deeds_of(MEET, 2), 2, 3, 0);
    await_condition(play.board->arrived == 2);
    phl_id helper = 0;
    assert_ok(phl_workers_list(conn, find_helper, &helper));
    phl_connection *other = connect_again(0);
    phl_outcome opened;
    assert_ok(phl_outcome_open(other, helper, &opened));
    assert_code(phl_cancel(opened), PHL_AFTER_START);
    phl_disconnect(other);
    play.board->arrived++; /* lets the other element finish */
    assert_code(phl_finish(conn, PHL_FOREVER, NULL), PHL_ERROR);
    assert_canceled(play.outcome);
    assert_int_equal(error_of(play.outcome)->origin, helper);
}

TEST(a_timeout_stops_a_function_that_never_asks)
{
    load("loops");
    struct play play = start(0, deeds_of(DAWDLE, MANY), MANY, 0, PHL_MS(5));
    assert_fails(play.outcome, -ETIMEDOUT);
    assert_done(stop_of(play.outcome));
    assert_true(play.board->dawdled < MANY);
}

static int is_busy(const phl_worker_info *info, void *unused)
{
    (void)unused;
    return (int)info->busy;
}

TEST_WITH(other_jobs_and_a_pause_get_through, "--workers=2")
{
    load("loops");
    struct play play = start(0, deeds_of(DAWDLE, MANY), MANY, 0, 0);
    await_condition(info_of(play.outcome)->progress_done > 10);
    assert_int_equal(info_of(play.outcome)->progress_total, MANY);
    assert_done(RUN(append, TEXT("a"), WRITES(new_blank())));
    assert_code(phl_pause(conn), 1);
    await_condition(phl_workers_list(conn, is_busy, NULL) == 0);
    assert_code(phl_cancel(play.outcome), PHL_AFTER_START);
    assert_done(stop_of(play.outcome));
    assert_true(play.board->dawdled < MANY);
}

TEST(a_crash_fails_the_loop_and_the_next_one_runs)
{
    if (trust)
        return;
    load("loops");
    for (size_t kind = 0; kind < LENGTH(kinds); kind++) {
        struct play play = start(kind, deeds_of(MEET_AND_CRASH, 100), 100, 1 + kind, 0);
        assert_fails(play.outcome, -EOWNERDEAD);
        assert_string_equal(text_in(play.output, PHL_READ), "EOWNERDEAD");
    }
    assert_done(start(0, deeds_of(MEET, WORKERS), WORKERS, WORKERS, 0).outcome);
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
