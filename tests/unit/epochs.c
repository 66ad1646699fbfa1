/* The order of a queue, for tickets, jobs and the buffers of clients. */
#include "daemon/runtime/value/lease.h"
#include "tests/unit/world.h"

#include <string.h>

struct turn {
    struct ticket ticket;
    char tag;
};

static void trace_turn(struct work *work)
{
    trace[strlen(trace)] = container_of(work, struct turn, ticket.work)->tag;
}

/* A capital letter writes. */
static void join(struct queue *queue, struct turn *turns, const char *tags)
{
    for (size_t i = 0; tags[i]; i++) {
        turns[i] = (struct turn){{.work.run = trace_turn}, tags[i]};
        if (queue_join(queue, &turns[i].ticket, tags[i] < 'a'))
            trace_turn(&turns[i].ticket.work);
    }
}

static const char *turns_after_leaving(struct turn *turn)
{
    queue_leave(&turn->ticket);
    defer_run();
    return trace;
}

static struct lease *acquire(struct value *value, uint32_t mode)
{
    struct lease *lease = lease_new(value, mode, fresh());
    assert_non_null(lease);
    keep_outcome(&lease->future.outcome);
    defer_run();
    return lease;
}

static void release(struct lease *lease, bool used)
{
    lease_release(lease, used, NULL);
    defer_run();
}

static int code_with(struct value *value, uint32_t mode)
{
    struct outcome *job = SUBMIT(succeeds, 0, value, mode);
    run_oldest_first();
    return code_of(job);
}

static struct value *new_failed_value(void)
{
    struct value *value = new_value();
    SUBMIT(fails, 0, value, PHL_WRITE);
    return value;
}

static void readers_share_the_turn_between_two_writers(void **state)
{
    (void)state;
    struct queue queue = {0};
    struct turn turns[5];
    join(&queue, turns, "AbcDe");
    assert_string_equal(trace, "A");
    assert_string_equal(turns_after_leaving(&turns[0]), "Abc");
    assert_string_equal(turns_after_leaving(&turns[2]), "Abc");
    assert_string_equal(turns_after_leaving(&turns[1]), "AbcD");
    assert_string_equal(turns_after_leaving(&turns[3]), "AbcDe");
}

static void a_reader_never_overtakes_a_writer_that_waits(void **state)
{
    (void)state;
    struct queue queue = {0};
    struct turn turns[4];
    join(&queue, turns, "abCd");
    assert_string_equal(trace, "ab");
    assert_string_equal(turns_after_leaving(&turns[0]), "ab");
    assert_string_equal(turns_after_leaving(&turns[1]), "abC");
}

static void a_ticket_that_nobody_watches_keeps_its_place(void **state)
{
    (void)state;
    struct queue queue = {0};
    struct turn turns[3];
    join(&queue, turns, "ABC");
    assert_true(ticket_unwatch(&turns[1].ticket));
    assert_false(ticket_unwatch(&turns[1].ticket));
    assert_string_equal(turns_after_leaving(&turns[0]), "A");
    assert_false(ticket_watch(&turns[1].ticket, trace_turn));
    assert_string_equal(turns_after_leaving(&turns[1]), "AC");
}

static void the_scheduler_reorders_only_the_readers_of_one_epoch(void **state)
{
    (void)state;
    struct value *value = new_value();
    for (const char *tag = "AbcDEfg"; *tag; tag++)
        SUBMIT(succeeds, *tag, value, *tag < 'a' ? PHL_WRITE : PHL_READ);
    run_newest_first();
    assert_string_equal(trace, "AcbDEgf");
}

static void a_job_keeps_its_place_while_it_waits_for_a_dependency(void **state)
{
    (void)state;
    struct value *value = new_value();
    struct outcome *trigger = new_external();
    SUBMIT(succeeds, 'A', value, PHL_WRITE, trigger);
    assert_false(is_ready(SUBMIT(succeeds, 'b', value, PHL_READ)));
    finish(trigger);
    run_newest_first();
    assert_string_equal(trace, "Ab");
}

static void the_mode_decides_what_a_failed_epoch_does_to_a_job(void **state)
{
    (void)state;
    assert_int_equal(code_with(new_failed_value(), PHL_READ), -EDOM);
    assert_int_equal(code_with(new_failed_value(), PHL_WRITE), -EDOM);
    assert_int_equal(code_with(new_failed_value(), PHL_READ | PHL_OR_CANCEL), -ECANCELED);
    assert_int_equal(code_with(new_failed_value(), PHL_READ | PHL_MAYBE), 0);
    assert_int_equal(code_with(new_failed_value(), PHL_READ | PHL_RECOVER), 0);
    assert_int_equal(code_with(new_failed_value(), PHL_READ | PHL_LAZY), 0);
    assert_int_equal(code_with(new_failed_value(), PHL_OVERWRITE), 0);
    assert_int_equal(code_with(keep_value(value_new(user.storage, NULL, NULL)), PHL_READ),
                     -ENODATA);
}

static void only_a_writer_marks_or_heals_an_epoch(void **state)
{
    (void)state;
    struct value *value = new_value();
    SUBMIT(fails, 0, value, PHL_READ);
    assert_int_equal(code_with(value, PHL_READ), 0);
    SUBMIT(fails, 0, value, PHL_WRITE);
    SUBMIT(succeeds, 0, value, PHL_READ | PHL_RECOVER);
    assert_int_equal(code_with(value, PHL_READ), -EDOM);
    SUBMIT(succeeds, 0, value, PHL_WRITE | PHL_RECOVER);
    assert_int_equal(code_with(value, PHL_READ), 0);
}

static void a_client_takes_its_turn_among_jobs(void **state)
{
    (void)state;
    uint64_t view[4];
    struct value *value = new_value();
    SUBMIT(succeeds, 'A', value, PHL_WRITE);
    struct lease *lease = acquire(value, PHL_READ);
    SUBMIT(succeeds, 'B', value, PHL_WRITE);
    assert_int_equal(code_of(&lease->future.outcome), -EAGAIN);
    run_oldest_first();
    assert_int_equal(code_of(&lease->future.outcome), 0);
    assert_string_equal(trace, "A");
    lease_view(lease, view);
    assert_int_equal(view[1], 8);
    release(lease, true);
    run_oldest_first();
    assert_string_equal(trace, "AB");
}

static void the_overwrite_of_a_client_heals_only_if_it_was_used(void **state)
{
    (void)state;
    struct value *value = new_failed_value();
    run_oldest_first();
    release(acquire(value, PHL_OVERWRITE), false);
    assert_int_equal(code_with(value, PHL_READ), -EDOM);
    release(acquire(value, PHL_OVERWRITE), true);
    assert_int_equal(code_with(value, PHL_READ), 0);
}

static void a_client_that_goes_fails_what_it_was_writing(void **state)
{
    (void)state;
    struct value *value = new_value();
    lease_abandon(acquire(value, PHL_READ));
    assert_int_equal(code_with(value, PHL_READ), 0);
    lease_abandon(acquire(value, PHL_WRITE));
    assert_int_equal(code_with(value, PHL_READ), -EOWNERDEAD);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WORLD_TEST(readers_share_the_turn_between_two_writers),
        WORLD_TEST(a_reader_never_overtakes_a_writer_that_waits),
        WORLD_TEST(a_ticket_that_nobody_watches_keeps_its_place),
        WORLD_TEST(the_scheduler_reorders_only_the_readers_of_one_epoch),
        WORLD_TEST(a_job_keeps_its_place_while_it_waits_for_a_dependency),
        WORLD_TEST(the_mode_decides_what_a_failed_epoch_does_to_a_job),
        WORLD_TEST(only_a_writer_marks_or_heals_an_epoch),
        WORLD_TEST(a_client_takes_its_turn_among_jobs),
        WORLD_TEST(the_overwrite_of_a_client_heals_only_if_it_was_used),
        WORLD_TEST(a_client_that_goes_fails_what_it_was_writing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
