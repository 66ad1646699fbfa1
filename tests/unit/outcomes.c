/* Outcomes, their waiters and composites. */
#include "daemon/runtime/outcome/composite.h"
#include "tests/unit/world.h"

#include <string.h>

struct listener {
    struct waiter waiter;
    char tag;
};

static void hear(struct work *work)
{
    trace[strlen(trace)] = container_of(work, struct listener, waiter.work)->tag;
}

#define LISTENER(letter, stop)                                                                     \
    {                                                                                              \
        {.work.run = hear, .until_stopped = (stop)}, letter                                        \
    }
#define COMBINE(rule, ...) combine(rule, (struct outcome *[]){__VA_ARGS__, NULL})

static struct outcome *combine(enum composite_rule rule, struct outcome *const *members)
{
    size_t count = 0;
    while (members[count])
        count++;
    struct outcome *outcome =
        keep_outcome(composite_new(rule, members, count, fresh(), user_budget(&user), NULL));
    defer_run();
    return outcome;
}

static void an_outcome_settles_once(void **state)
{
    (void)state;
    struct outcome *outcome = new_external();
    assert_int_equal(outcome_state(outcome), PHL_PENDING);
    assert_true(outcome_finish(outcome, NULL, "first", 6));
    assert_false(outcome_finish(outcome, NULL, "later", 6));
    assert_false(finish_with_error(outcome, -EIO));
    assert_int_equal(cancel(outcome), PHL_AFTER_END);
    assert_false(outcome_start(outcome));
    assert_int_equal(outcome_state(outcome), PHL_DONE);
    assert_string_equal((const char *)outcome->result, "first");
}

static void waiters_run_once_from_the_worklist_in_the_order_of_subscribing(void **state)
{
    (void)state;
    struct listener listeners[] = {LISTENER('a', false), LISTENER('b', false),
                                   LISTENER('c', false)};
    struct outcome *outcome = new_external();
    for (size_t i = 0; i < LENGTH(listeners); i++)
        assert_true(outcome_subscribe(outcome, &listeners[i].waiter));
    assert_true(outcome_unsubscribe(outcome, &listeners[1].waiter));
    outcome_finish(outcome, NULL, NULL, 0);
    assert_string_equal(trace, "");
    assert_false(outcome_unsubscribe(outcome, &listeners[0].waiter));
    assert_false(outcome_subscribe(outcome, &listeners[1].waiter));
    defer_run();
    finish(outcome);
    assert_string_equal(trace, "ac");
}

static void an_outcome_that_has_started_settles_at_a_cancel_and_stops_later(void **state)
{
    (void)state;
    struct listener settled = LISTENER('a', false);
    struct listener stopped = LISTENER('b', true);
    struct outcome *outcome = new_external();
    outcome_subscribe(outcome, &stopped.waiter);
    outcome_subscribe(outcome, &settled.waiter);
    assert_true(outcome_start(outcome));
    assert_int_equal(cancel(outcome), PHL_AFTER_START);
    assert_string_equal(trace, "a");
    assert_false(finish(outcome));
    assert_string_equal(trace, "ab");
    assert_int_equal(code_of(outcome), -ECANCELED);
}

static void an_exported_outcome_is_found_until_it_is_freed(void **state)
{
    (void)state;
    phl_id id = new_id();
    struct outcome *outcome = future_new_external((struct future_spec){.id = id});
    assert_null(outcome_find(id));
    assert_true(outcome_export(outcome));
    assert_ptr_equal(outcome_find(id), outcome);
    outcome_unref(outcome);
    outcome_unref(outcome);
    assert_null(outcome_find(id));
}

static void all_is_done_with_its_last_member(void **state)
{
    (void)state;
    struct outcome *first = new_external();
    struct outcome *last = new_external();
    struct outcome *all = COMBINE(COMPOSITE_ALL, first, last, first);
    finish(first);
    assert_int_equal(code_of(all), -EAGAIN);
    finish(last);
    assert_int_equal(code_of(all), 0);
    assert_int_equal(code_of(COMBINE(COMPOSITE_ALL, NULL)), 0);
}

static void all_ends_as_the_first_member_that_goes_wrong(void **state)
{
    (void)state;
    struct outcome *later = new_external();
    struct outcome *sooner = new_external();
    struct outcome *all = COMBINE(COMPOSITE_ALL, later, sooner);
    finish_with_error(sooner, -EIO);
    assert_int_equal(code_of(all), -EIO);
    finish_with_error(later, -EDOM);
    assert_int_equal(all->error->origin, sooner->id);
}

static void any_tells_which_member_is_done(void **state)
{
    (void)state;
    struct outcome *members[] = {new_external(), new_external(), new_external(), NULL};
    struct outcome *any = combine(COMPOSITE_ANY, members);
    finish_with_error(members[0], -EIO);
    assert_int_equal(code_of(any), -EAGAIN);
    finish(members[2]);
    finish(members[1]);
    assert_int_equal(code_of(any), 0);
    assert_memory_equal(any->result, &(uint64_t){2}, sizeof(uint64_t));
}

static void any_without_a_winner_prefers_the_first_listed_error(void **state)
{
    (void)state;
    struct outcome *members[] = {new_external(), new_external(), new_external(), NULL};
    struct outcome *any = combine(COMPOSITE_ANY, members);
    cancel(members[0]);
    finish_with_error(members[2], -EDOM);
    finish_with_error(members[1], -EIO);
    assert_int_equal(code_of(any), -EIO);
    assert_int_equal(code_of(COMBINE(COMPOSITE_ANY, members[0])), -ECANCELED);
}

static void canceling_a_composite_leaves_its_members_alone(void **state)
{
    (void)state;
    struct outcome *member = new_external();
    struct outcome *all = COMBINE(COMPOSITE_ALL, member);
    assert_int_equal(cancel(all), PHL_BEFORE_START);
    assert_true(finish(member));
    assert_int_equal(code_of(all), -ECANCELED);
}

static void stopped_is_done_however_its_member_ended(void **state)
{
    (void)state;
    struct outcome *member = new_external();
    struct outcome *stopped = COMBINE(COMPOSITE_STOPPED, member);
    outcome_start(member);
    cancel(member);
    assert_int_equal(code_of(stopped), -EAGAIN);
    finish(member);
    assert_int_equal(code_of(stopped), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WORLD_TEST(an_outcome_settles_once),
        WORLD_TEST(waiters_run_once_from_the_worklist_in_the_order_of_subscribing),
        WORLD_TEST(an_outcome_that_has_started_settles_at_a_cancel_and_stops_later),
        WORLD_TEST(an_exported_outcome_is_found_until_it_is_freed),
        WORLD_TEST(all_is_done_with_its_last_member),
        WORLD_TEST(all_ends_as_the_first_member_that_goes_wrong),
        WORLD_TEST(any_tells_which_member_is_done),
        WORLD_TEST(any_without_a_winner_prefers_the_first_listed_error),
        WORLD_TEST(canceling_a_composite_leaves_its_members_alone),
        WORLD_TEST(stopped_is_done_however_its_member_ended),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
