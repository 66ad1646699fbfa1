/*
 * Jobs that go to a host before their turn, and what becomes of them when those ahead do not end
 * as foreseen.
 */
#include "tests/system/remote.h"
#include "tests/system/spy.h"

FENCED_ALREADY

enum {
    WINDOW = 1024,
    NEAR_SUCCESSORS = 17,
};

/* `increment` counts in the first byte. */
#define COUNT(digit) #digit "......."

/* Returns once the job has a record in the host of that puppet, which is in a step. */
static void await_forwarded(phl_outcome job, phl_job *puppet)
{
    struct spy spy;
    struct sighting sighting;
    phl_id id = id_of(job);
    assert_ok(phl_flush(conn));
    if (!spy_open(&spy, process_of(puppet)))
        return;
    await_condition(spy_find(&spy, id, &sighting));
    spy_close(&spy);
}

/* A writer of `x` that stays in its step, a subject that the test submits, and its successors. */
struct train {
    phl_value x, other;
    phl_job *front;
    phl_outcome subject;
    phl_outcome reader, writer, healer, last; /* of `x` */
    phl_outcome follower, undaunted;          /* after the subject; both count in `other` */
};

static struct train begin_train(void)
{
    fence_fixture();
    struct train train = {.x = new_text(COUNT(0)), .other = new_text(COUNT(0))};
    train.front = await_step(PUPPET(WRITES(train.x)));
    return train;
}

static void couple(struct train *train, phl_outcome subject)
{
    train->subject = subject;
    train->reader = RUN(look, READS(train->x));
    train->writer = RUN(increment, WRITES(train->x));
    train->healer = RUN(increment, USES(train->x, PHL_WRITE | PHL_RECOVER));
    train->last = RUN(look, READS(train->x));
    train->follower = RUN(increment, WRITES(train->other), PHL_AFTER(subject));
    train->undaunted = RUN(increment, USES(train->other, PHL_WRITE | PHL_RECOVER),
                           PHL_AFTER(subject), PHL_FLAGS(PHL_RUN_ANYWAY));
    await_forwarded(train->last, train->front);
    await_forwarded(train->follower, train->front);
}

/* Returns the subject in its first step. */
static phl_job *run_up_to_puppet(struct train *train)
{
    phl_job *subject = PUPPET(WRITES(train->x));
    couple(train, outcome_of(subject));
    end_done(train->front);
    assert_string_equal(seen_by(subject, 0), COUNT(0));
    return subject;
}

static void assert_arrived(const struct train *train, const char *first, const char *last)
{
    assert_done(train->subject);
    assert_result(train->reader, first);
    assert_result(train->last, last);
    assert_text(train->x, last);
    assert_text(train->other, COUNT(2));
}

/* Only the healer has added to `x`. */
static void assert_derailed(const struct train *train, int code, const char *last)
{
    const phl_outcome lost[] = {train->subject, train->reader, train->writer, train->follower};
    for (size_t i = 0; i < LENGTH(lost); i++) {
        assert_fails(lost[i], code);
        assert_origin(lost[i], train->subject);
    }
    assert_done(train->healer);
    assert_done(train->undaunted);
    assert_result(train->last, last);
    assert_text(train->x, last);
    assert_text(train->other, COUNT(1));
}

TEST(behind_a_job_that_is_done_each_runs_once_in_its_turn)
{
    struct train train = begin_train();
    phl_job *subject = run_up_to_puppet(&train);
    assert_waiting(train.reader);
    assert_false(info_of(train.follower)->started);
    scribble(subject, 0, "5");
    end_done(subject);
    assert_arrived(&train, COUNT(5), COUNT(7));
}

TEST(behind_a_job_that_fails)
{
    struct train train = begin_train();
    phl_job *subject = run_up_to_puppet(&train);
    scribble(subject, 0, "5");
    end_failed(subject);
    assert_derailed(&train, -EDOM, COUNT(6));
}

TEST(behind_a_job_that_cancels_itself)
{
    struct train train = begin_train();
    couple(&train, RUN(quits, WRITES(train.x)));
    end_done(train.front);
    assert_derailed(&train, -ECANCELED, COUNT(1));
}

TEST(behind_a_job_that_is_canceled_before_its_start)
{
    struct train train = begin_train();
    couple(&train, RUN(increment, WRITES(train.x)));
    assert_code(phl_cancel(train.subject), PHL_BEFORE_START);
    assert_canceled(train.follower);
    assert_pending(train.healer);
    scribble(train.front, 0, "5");
    end_done(train.front);
    assert_derailed(&train, -ECANCELED, COUNT(6));
}

TEST(behind_a_job_that_is_canceled_after_its_start)
{
    struct train train = begin_train();
    phl_job *subject = run_up_to_puppet(&train);
    assert_code(phl_cancel(train.subject), PHL_AFTER_START);
    assert_canceled(train.follower);
    assert_pending(train.healer);
    assert_pending(train.undaunted);
    scribble(subject, 0, "5");
    end_done(subject);
    assert_derailed(&train, -ECANCELED, COUNT(6));
}

TEST(behind_a_job_that_times_out)
{
    struct train train = begin_train();
    couple(&train, RUN(spin, WRITES(train.x), PHL_TIMEOUT(PHL_MS(1))));
    end_done(train.front);
    assert_derailed(&train, -ETIMEDOUT, COUNT(1));
}

TEST(behind_a_job_that_resizes_they_find_the_new_contents)
{
    struct train train = begin_train();
    phl_job *subject = run_up_to_puppet(&train);
    const void *before = phl_data(subject, 0);
    assert_ok(phl_resize(subject, 0, 1 << 20));
    assert_ptr_not_equal(phl_data(subject, 0), before);
    assert_ok(phl_resize(subject, 0, 13));
    scribble(subject, 0, COUNT(5) "moved");
    end_done(subject);
    assert_arrived(&train, COUNT(5) "moved", COUNT(7) "moved");
}

TEST(behind_a_job_that_takes_the_contents_away_they_find_none)
{
    struct train train = begin_train();
    phl_job *subject = PUPPET(WRITES(train.x));
    phl_outcome reader = RUN(look, READS(train.x));
    await_forwarded(reader, train.front);
    end_done(train.front);
    assert_ok(phl_take(subject, 0, phl_create(subject)));
    end_done(subject);
    assert_fails(reader, -ENODATA);
}

TEST(behind_a_job_that_releases_they_run_beside_it_and_its_failure_spares_them)
{
    struct train train = begin_train();
    phl_job *subject = run_up_to_puppet(&train);
    scribble(subject, 0, "5");
    assert_ok(phl_release(subject, 0));
    assert_result(train.reader, COUNT(5));
    assert_result(train.last, COUNT(7));
    assert_pending(train.follower);
    end_failed(subject);
    assert_origin(train.follower, train.subject);
    assert_text(train.x, COUNT(7));
    assert_text(train.other, COUNT(1));
}

TEST(behind_a_parent_they_wait_for_its_children)
{
    struct train train = begin_train();
    phl_job *subject = run_up_to_puppet(&train);
    phl_job *child = CHILD_PUPPET(subject, WRITES(phl_held(0)));
    SPAWN(subject, "append", TEXT("+"), WRITES(phl_held(0)));
    end_done(subject);
    scribble(child, 0, "5");
    assert_pending(train.reader);
    end_done(child);
    assert_arrived(&train, COUNT(5) "+", COUNT(7) "+");
}

/* Chains */

static void assert_counts_up(const phl_outcome *looks, size_t count)
{
    for (size_t i = 0; i < count; i++)
        assert_int_equal(number_of(looks[i]), i + 1);
}

TEST(a_chain_goes_back_and_forth_between_two_hosts_and_the_daemon)
{
    struct fixture_kernels places[3];
    phl_outcome looks[240];
    assert_ok(phl_plugin_load(conn, plugin_path("fixture"), PHL_TRUSTED));
    find_fixture_kernels();
    places[2] = kernels;
    for (size_t i = 0; i < 2; i++) {
        fence_fixture();
        places[i] = kernels;
    }
    phl_value x = new_zeros(sizeof(uint64_t));
    phl_job *front = await_step(PUPPET(WRITES(x)));
    for (size_t i = 0; i < LENGTH(looks); i++) {
        size_t stay = 1 + i / 30 % 4;
        size_t among = i < LENGTH(looks) / 2 ? 2 : 3;
        submit(PHL_JOB(places[i / stay % among].increment, WRITES(x)));
        looks[i] = submit(PHL_JOB(places[(i + 1) / stay % among].look, READS(x)));
    }
    assert_pending(looks[0]);
    end_done(front);
    assert_counts_up(looks, LENGTH(looks));
}

TEST(no_job_passes_the_buffer_of_a_client)
{
    for (int writes = 0; writes < 2; writes++) {
        phl_buffer buffer;
        void *data;
        struct train train = begin_train();
        await_forwarded(RUN(increment, WRITES(train.x)), train.front);
        phl_outcome before = RUN(look, READS(train.x));
        assert_ok(phl_acquire(train.x, writes ? PHL_WRITE : PHL_READ, &buffer, NULL));
        phl_outcome beside = RUN(look, READS(train.x));
        phl_outcome writer = RUN(increment, WRITES(train.x));
        phl_outcome last = RUN(look, READS(train.x));
        assert_pending(before);
        end_done(train.front);

        assert_ok(phl_buffer_map(buffer, PHL_FOREVER, &data, NULL));
        assert_result(before, COUNT(1));
        assert_done(writes ? RUN(nop) : beside);
        assert_waiting(writer);
        assert_memory_equal(data, COUNT(1), strlen(COUNT(1)));
        if (writes)
            *(char *)data = '5';
        assert_ok(phl_buffer_release(buffer));
        assert_result(beside, writes ? COUNT(5) : COUNT(1));
        assert_result(last, writes ? COUNT(6) : COUNT(2));
    }
}

/* Many jobs */

TEST(a_chain_is_longer_than_the_window)
{
    const size_t count = WINDOW + 100;
    phl_outcome *looks = scratch_memory(count * sizeof *looks);
    fence_fixture();
    phl_value x = new_zeros(sizeof(uint64_t));
    phl_job *front = await_step(PUPPET(WRITES(x)));
    for (size_t i = 0; i < count; i++) {
        RUN(increment, WRITES(x));
        looks[i] = RUN(look, READS(x));
    }
    await_forwarded(looks[WINDOW / 4], front);
    end_done(front);
    assert_counts_up(looks, count);
}

TEST(a_window_full_of_jobs_that_wait_keeps_no_other_job_out)
{
    struct train train = begin_train();
    phl_outcome last;
    for (size_t i = 0; i < WINDOW + 100; i++)
        last = RUN(ticket, WRITES(train.x));
    for (size_t i = 0; i < 3; i++)
        assert_int_equal(tickets_drawn(), i);
    end_done(train.front);
    assert_int_equal(number_of(last), 3 + WINDOW + 100 - 1);
}

/* Each has drawn another of the first tickets. */
static void assert_each_ran_once(const phl_outcome *jobs, size_t count)
{
    bool *is_drawn = scratch_memory(count);
    for (size_t i = 0; i < count; i++) {
        uint64_t ticket = number_of(jobs[i]);
        assert_true(ticket < count && !is_drawn[ticket]);
        is_drawn[ticket] = true;
    }
}

TEST_WITH(more_jobs_are_ready_than_the_window_holds, "--workers=1")
{
    const size_t count = 2 * WINDOW + 100;
    phl_outcome *jobs = scratch_memory(count * sizeof *jobs);
    struct train train = begin_train();
    for (size_t i = 0; i < count; i++)
        jobs[i] = RUN(ticket);
    assert_int_equal(status()->jobs_unfinished, count + 1);
    end_done(train.front);
    assert_each_ran_once(jobs, count);
    assert_int_equal(tickets_drawn(), count);
}

/* The first few successors of a job have their place in its record, and the rest in an array. */
static const size_t widths[] = {NEAR_SUCCESSORS, NEAR_SUCCESSORS + 1, NEAR_SUCCESSORS + 4, 900,
                                2 * WINDOW + 100};

/* For a host that has had only `front`. Workers forward their batches in any order. */
static phl_outcome *fan_out(phl_value x, size_t width, phl_job *front)
{
    phl_outcome *readers = scratch_memory(width * sizeof *readers);
    for (size_t i = 0; i < width; i++)
        readers[i] = RUN(ticket, READS(x));
    assert_ok(phl_flush(conn));
    struct spy spy;
    if (spy_open(&spy, process_of(front))) {
        await_condition(spy_count(&spy) > (width < WINDOW ? width : WINDOW / 2));
        spy_close(&spy);
    }
    return readers;
}

TEST(many_readers_follow_one_writer_and_the_next_follows_them_all)
{
    for (size_t i = 0; i < LENGTH(widths); i++) {
        fence_fixture();
        phl_value x = new_text("x");
        phl_job *front = await_step(PUPPET(WRITES(x)));
        const phl_outcome *readers = fan_out(x, widths[i], front);
        phl_outcome writer = RUN(ticket, WRITES(x));
        if (widths[i] < WINDOW)
            await_forwarded(writer, front);
        end_done(front);
        assert_each_ran_once(readers, widths[i]);
        assert_int_equal(number_of(writer), widths[i]);
    }
}

TEST(many_readers_fail_with_one_writer)
{
    for (size_t i = 0; i < LENGTH(widths); i++) {
        fence_fixture();
        phl_value x = new_text("x");
        phl_job *front = await_step(PUPPET(WRITES(x)));
        const phl_outcome *readers = fan_out(x, widths[i], front);
        phl_outcome healer = RUN(ticket, USES(x, PHL_WRITE | PHL_RECOVER));
        end_failed(front);
        for (size_t j = 0; j < widths[i]; j++)
            assert_fails(readers[j], -EDOM);
        assert_int_equal(number_of(healer), 0);
    }
}

TEST(a_job_starts_after_many_and_not_if_one_of_them_fails)
{
    enum {
        WIDTH = 900
    };
    struct train train = begin_train();
    phl_outcome *members = scratch_memory((WIDTH + 1) * sizeof *members);
    memcpy(members, fan_out(train.x, WIDTH, train.front), WIDTH * sizeof *members);
    members[WIDTH] = RUN(fails, READS(train.x));
    phl_job_spec spec = *PHL_JOB(kernels.ticket);
    spec.after = members;
    spec.after_count = WIDTH;
    phl_outcome joined = submit(&spec);
    spec.after_count++;
    phl_outcome spoiled = submit(&spec);
    await_forwarded(spoiled, train.front);
    end_done(train.front);
    assert_each_ran_once(members, WIDTH);
    assert_int_equal(number_of(joined), WIDTH);
    assert_origin(spoiled, members[WIDTH]);
    assert_int_equal(tickets_drawn(), WIDTH + 1);
}
