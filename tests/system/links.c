/* What listings say of the ties between outcomes, of outcomes that are no jobs, and of times. */
#include "tests/system/remote.h"

#include <pthread.h>
#include <time.h>
#include <unistd.h>

static void assert_ticket(phl_outcome holder, size_t index, uint64_t queue, uint64_t epoch,
                          uint32_t stand)
{
    const phl_job_info *info = info_of(holder);
    assert_in_range(index, 0, info->ticket_count - 1);
    assert_int_equal(info->tickets[index]->queue, queue);
    assert_int_equal(info->tickets[index]->epoch, epoch);
    assert_int_equal(info->tickets[index]->stand, stand);
}

static void assert_blocked(phl_outcome waiter, uint32_t by, uint64_t subject)
{
    const phl_job_info *info = info_of(waiter);
    assert_int_equal(info->blocker_count, 1);
    assert_int_equal(info->blockers[0]->by, by);
    assert_int_equal(info->blockers[0]->subject, subject);
}

TEST(tickets_tell_the_order_of_a_queue_also_after_their_jobs_have_ended)
{
    phl_value x = new_text("x");
    phl_job *reader = await_step(PUPPET(READS(x)));
    phl_outcome writer = RUN(nop, PHL_ACCESS(phl_read(new_text("y")), phl_write(x)));
    phl_outcome follower = RUN(nop, READS(x));
    uint64_t queue = info_of(outcome_of(reader))->tickets[0]->queue;
    assert_ticket(outcome_of(reader), 0, queue, 0, PHL_GRANTED);
    assert_ticket(writer, 1, queue, 1, PHL_QUEUED);
    assert_ticket(follower, 0, queue, 1, PHL_QUEUED);
    assert_int_not_equal(info_of(writer)->tickets[0]->queue, queue);
    assert_int_equal(info_of(writer)->tickets[1]->access, 1);
    assert_true(info_of(writer)->tickets[1]->writes && !info_of(follower)->tickets[0]->writes);
    assert_blocked(writer, PHL_BY_QUEUE, queue);
    assert_int_equal(info_of(writer)->blockers[0]->access, 1);

    end_done(reader);
    assert_code(phl_finish(conn, PHL_FOREVER, NULL), PHL_DONE);
    assert_ok(phl_value_free(x));
    assert_ticket(writer, 1, queue, 1, PHL_RETIRED);
    assert_int_equal(info_of(writer)->blocker_count, 0);
}

TEST(a_job_remembers_its_dependencies_when_they_are_gone)
{
    static const char large[4096];
    phl_outcome gate = new_gate();
    phl_id id = id_of(gate);
    phl_outcome jobs[] = {RUN(nop, PHL_AFTER(gate)), RUN(nop, PHL_ARGS(large), PHL_AFTER(gate))};
    assert_blocked(jobs[1], PHL_BY_OUTCOME, id);
    open_gate(gate);
    assert_ok(phl_outcome_free(gate));
    assert_code(phl_finish(conn, PHL_FOREVER, NULL), PHL_DONE);
    for (size_t i = 0; i < LENGTH(jobs); i++) {
        assert_int_equal(info_of(jobs[i])->after_count, 1);
        assert_int_equal(info_of(jobs[i])->after[0], id);
    }
}

TEST(too_many_links_are_cut_and_say_so)
{
    enum {
        COUNT = 5000
    };
    phl_outcome *gates = scratch_memory(COUNT * sizeof *gates);
    gates[0] = new_gate();
    for (size_t i = 1; i < COUNT; i++)
        gates[i] = gates[0];
    phl_outcome waiters[] = {RUN(nop, PHL_AFTER_AT(gates, COUNT)), combine(phl_all, gates, COUNT)};
    for (size_t i = 0; i < LENGTH(waiters); i++) {
        const phl_job_info *info = info_of(waiters[i]);
        assert_true(info->links_cut && info->after_count == 4096 && info->blocker_count == 4096);
        assert_contains(info->waits_for, "; and over 4092 more");
    }
}

TEST(a_job_that_waits_for_any_names_them_all_and_says_so)
{
    phl_outcome timer;
    phl_job *parent = PUPPET();
    phl_job *child = CHILD_PUPPET(parent);
    assert_ok(phl_timer_new(parent, PHL_MS(3600000), &timer));
    park(parent, phl_await_any(parent, OUTCOMES(outcome_of(child), timer)));
    const phl_job_info *info = info_of(outcome_of(parent));
    assert_int_equal(info->blocker_count, 2);
    assert_int_equal(info->blockers[0]->subject, phl_job_id(child));
    assert_int_equal(info_by_id(info->blockers[1]->subject)->kind, PHL_KIND_TIMER);
    assert_contains(info->waits_for, "any of: job ");
    assert_contains(info->waits_for, "; timer ");
}

static int note_kind(const phl_job_info *info, void *kinds)
{
    assert_int_equal(info->pid, getpid());
    *(unsigned *)kinds |= 1U << info->kind;
    return 0;
}

TEST(outcomes_of_every_kind_are_listed_and_described)
{
    phl_outcome promised;
    phl_outcome timer;
    phl_outcome watch;
    phl_outcome granted;
    phl_buffer buffer;
    phl_outcome gate = new_gate();
    phl_job *job = PUPPET();
    phl_promise *promise = new_promise(job, &promised);
    assert_ok(phl_timer_new(job, PHL_MS(3600000), &timer));
    park(job, phl_await(job, promised));
    assert_ok(phl_watch(conn, NAME, PHL_NEXT, &watch));
    assert_ok(phl_acquire(new_text("x"), PHL_WRITE, &buffer, &granted));
    phl_outcome composites[] = {ALL(granted, gate), ANY(gate, watch), stop_of(gate)};

    unsigned kinds = 0;
    assert_ok(phl_jobs_list(conn, note_kind, &kinds));
    assert_int_equal(kinds, 1U << PHL_KIND_JOB);
    assert_ok(phl_outcomes_list(conn, note_kind, &kinds));
    assert_int_equal(kinds, (2U << PHL_KIND_WATCH) - 2);

    assert_blocked(composites[0], PHL_BY_OUTCOME, id_of(gate));
    assert_int_equal(info_of(composites[1])->after_count, 2);
    assert_string_equal(info_of(watch)->label, NAME);
    assert_int_equal(info_of(granted)->tickets[0]->stand, PHL_GRANTED);
    const phl_job_info *awaited = info_by_id(info_of(outcome_of(job))->blockers[0]->subject);
    assert_int_equal(awaited->kind, PHL_KIND_PROMISE);
    assert_int_equal(awaited->parent, id_of(outcome_of(job)));
    assert_string_equal(awaited->kernel, "fixture.puppet");
    assert_ok(phl_promise_done(promise, NULL, 0));
    end_done(job);
}

TEST(timed_and_detached_jobs_alone_have_times)
{
    uint64_t before = time_on(CLOCK_REALTIME);
    phl_outcome gate = new_gate();
    phl_job *job = PUPPET(PHL_AFTER(gate), PHL_FLAGS(PHL_TIMED));
    const phl_job_info *info = info_of(outcome_of(job));
    assert_in_range(info->submitted_at, before, time_on(CLOCK_REALTIME));
    assert_true(!info->started && !info->started_at && !info->ended_at);
    open_gate(gate);
    end_step(job, PHL_YIELD);
    await_step(job);
    uint64_t in_step = time_on(CLOCK_REALTIME);
    info = info_of(outcome_of(job));
    assert_true(info->started && info->steps == 1 && !info->ended_at);
    uint64_t held = time_on(CLOCK_REALTIME) - in_step;
    end_done(job);
    assert_done(outcome_of(job));
    info = info_of(outcome_of(job));
    assert_int_equal(info->steps, 2);
    assert_in_range(info->started_at, info->submitted_at, in_step);
    assert_in_range(info->ended_at, in_step, time_on(CLOCK_REALTIME));
    assert_in_range(info->run_time, held, info->ended_at - info->started_at);

    phl_outcome detached = RUN(nop, PHL_FLAGS(PHL_DETACHED));
    phl_outcome plain = RUN(nop, PHL_LABEL("a label is not enough"));
    assert_done(ALL(detached, plain));
    assert_int_equal(info_of(detached)->steps, 1);
    assert_true(info_of(plain)->started && !info_of(plain)->submitted_at);
    assert_ok(phl_forget(conn, id_of(detached)));
}

TEST(a_log_says_how_much_it_has_dropped)
{
    enum {
        LINES = 100,
        WIDTH = 1000
    };
    phl_job *job = PUPPET();
    for (int i = 0; i < LINES; i++)
        phl_log(job, "%0*d", WIDTH - 1, i);
    const phl_job_info *info = info_of(outcome_of(job));
    assert_int_equal(info->log_offset + strlen(info->log), LINES * WIDTH);
    assert_true(info->log_offset > 0);
    assert_int_equal(strtol(info->log, NULL, 10), info->log_offset / WIDTH);
    end_done(job);
}

static int copy_own_session(const phl_session_info *info, void *copy)
{
    if (info->flags & PHL_SESSION_OWN) {
        *(phl_session_info *)copy = *info;
        notes[0] = info->awaited_count == 1 ? info->awaited[0] : 0;
    }
    return 0;
}

/* The one outcome that it awaits, if any, goes to notes[0]. */
static phl_session_info own_session(void)
{
    phl_session_info session = {0};
    assert_ok(phl_sessions_list(conn, copy_own_session, &session));
    return session;
}

static void *wait_and_finish(void *gate)
{
    phl_wait(*(phl_outcome *)gate, PHL_FOREVER);
    phl_finish(conn, PHL_FOREVER, NULL);
    return NULL;
}

TEST(a_session_says_what_its_threads_sleep_on)
{
    pthread_t thread;
    phl_outcome gates[] = {new_gate(), new_gate()};
    RUN(nop, PHL_AFTER(gates[1]));
    assert_ok(pthread_create(&thread, NULL, wait_and_finish, &gates[0]));
    await_condition(own_session().awaited_count == 1);
    assert_int_equal(notes[0], id_of(gates[0]));
    open_gate(gates[0]);
    await_condition(own_session().flags & PHL_SESSION_FINISHING);
    phl_session_info session = own_session();
    assert_true(session.awaited_count == 0 && session.jobs_unfinished == 1);
    assert_true(session.pid == (uint32_t)getpid() && session.uid == getuid() && session.age > 0);
    open_gate(gates[1]);
    assert_ok(pthread_join(thread, NULL));
    assert_int_equal(own_session().flags, PHL_SESSION_OWN | (with_rings ? PHL_SESSION_RINGS : 0));
}

/* Sets of ranges follow each other, with a loan of the whole or of a part between them. */
static void lend_in_turns(phl_value whole)
{
    phl_job *parent = PUPPET(WRITES(whole));
    for (int i = 0; i < 10; i++) {
        assert_ok(lend_ranges(parent, i % 3 ? PHL_WRITE : PHL_READ, (phl_range){4, 1}, 1, 20));
        SPAWN(parent, "fibonacci", NUMBER(5), WRITES(i % 2 ? phl_held(0) : phl_held_part(0, 1)));
    }
    end_step(parent, phl_await_any(parent, OUTCOMES(SPAWN(parent, "nop", READS(phl_held(0))))));
    end_done(parent);
    assert_done(outcome_of(parent));
}

/* Buffers come and go, whole and in parts, under the eyes of the listings. */
static void churn(void)
{
    phl_value parts[2];
    phl_value whole = new_tagged(NAME, NULL, "01234567890123456789012345678901");
    for (int i = 0; i < 100; i++) {
        assert_ok(phl_value_split(whole, (phl_range[]){{0, 8}, {8, 8}}, 2, parts, NULL));
        phl_outcome part = RUN(increment, WRITES(parts[i % 2]));
        phl_outcome tree = RUN(fibonacci, NUMBER(5));
        phl_outcome both = ANY(ALL(part, tree), RUN(nop, READS(whole), PHL_AFTER(part)));
        if (i % 20 == 0)
            lend_in_turns(whole);
        assert_ok(phl_value_merge(whole, NULL));
        assert_ok(phl_buffer_release(hold(whole, PHL_READ, NULL)));
        assert_ok(phl_outcome_free(both));
    }
    assert_code(phl_finish(conn, PHL_FOREVER, NULL), PHL_DONE);
    __atomic_store_n(&notes[0], 1, __ATOMIC_SEQ_CST);
}

static int check_links(const phl_job_info *info, void *count)
{
    for (size_t i = 0; i < info->ticket_count; i++)
        assert_true(info->tickets[i]->queue && info->tickets[i]->stand);
    assert_true(info->phase != PHL_ENDED || info->state != PHL_PENDING);
    ++*(size_t *)count;
    return 0;
}

static int check_value(const phl_value_info *info, void *count)
{
    assert_int_equal(info->size, info->flags & PHL_VALUE_BUSY ? 0 : 32);
    ++*(size_t *)count;
    return 0;
}

TEST(listings_disturb_no_running_job)
{
    size_t count = 0;
    pid_t client = start_client(churn);
    for (bool last = false; !last;) {
        last = __atomic_load_n(&notes[0], __ATOMIC_SEQ_CST);
        assert_ok(phl_outcomes_list(conn, check_links, &count));
        assert_ok(phl_values_list(conn, check_value, &count));
    }
    assert_ok(test_process_wait(client));
    assert_true(count > 0);
}
