/*
 * What is left in order when an allocation fails or meets a limit. The linker sends the runtime's
 * malloc() here.
 */
#include "daemon/runtime/builtin/builtin.h"
#include "tests/unit/world.h"

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
void *__real_malloc(size_t size);
void *__wrap_malloc(size_t size);

static bool next_one_fails;

void *__wrap_malloc(size_t size)
{
    bool is_short = next_one_fails;
    next_one_fails = false;
    return is_short ? NULL : __real_malloc(size);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* Splits off the first half of `whole`, and returns the outcome of the split. */
static struct outcome *split(struct value *whole, struct value **half)
{
    struct outcome *outcome;
    struct partition *partition = partition_of_ranges((uint64_t[]){0}, (uint64_t[]){4}, 1, NULL);
    assert_non_null(partition);
    *half = keep_value(value_part(whole, partition, 0, NULL));
    assert_null(LOCKED(builtin_split(&owner, whole, partition, &outcome)));
    partition_unref(partition);
    defer_run();
    return keep_outcome(outcome);
}

static void a_split_without_memory_lets_no_part_overtake_the_whole(void **state)
{
    (void)state;
    struct value *whole = new_value();
    struct value *half;
    SUBMIT(succeeds, 'a', whole, PHL_WRITE);
    next_one_fails = true;
    struct outcome *failed = split(whole, &half);
    struct outcome *on_part = SUBMIT(succeeds, 'b', half, PHL_WRITE);
    run_newest_first();
    assert_int_equal(code_of(failed), -ENOMEM);
    assert_int_equal(code_of(on_part), -ESTALE);

    split(whole, &half);
    SUBMIT(succeeds, 'c', half, PHL_WRITE);
    run_newest_first();
    assert_string_equal(trace, "ac");
}

static void a_merge_without_memory_leaves_the_value_split(void **state)
{
    (void)state;
    struct value *whole = new_value();
    struct value *half;
    struct outcome *failed;
    split(whole, &half);
    SUBMIT(succeeds, 'a', half, PHL_WRITE);
    next_one_fails = true;
    assert_null(LOCKED(builtin_merge(&owner, whole, &failed)));
    keep_outcome(failed);
    SUBMIT(succeeds, 'b', whole, PHL_WRITE);
    SUBMIT(succeeds, 'c', half, PHL_WRITE);
    run_newest_first();
    assert_int_equal(code_of(failed), -ENOMEM);
    assert_string_equal(trace, "abc");
}

static void memory_that_is_not_there_is_not_charged(void **state)
{
    (void)state;
    struct error *error = NULL;
    next_one_fails = true;
    assert_null(budget_alloc(user_budget(&user), 100, &error));
    assert_int_equal(error_into_code(error), -ENOMEM);
    assert_int_equal(budget_used(user_budget(&user)), 0);
}

static void a_charge_refunds_what_it_took_and_only_once(void **state)
{
    (void)state;
    struct budget *budget = user_budget(&user);
    struct charge charge = {0};
    assert_null(budget_charge(budget, &charge, 100));
    budget_overdraw(budget, &charge, 20);
    struct charge part = charge_split(&charge, 50);
    assert_int_equal(budget_used(budget), 120);
    charge_release(&charge);
    charge_release(&charge);
    assert_int_equal(budget_used(budget), 50);
    charge_release(&part);
    assert_int_equal(budget_used(budget), 0);
}

static void a_charge_that_does_not_fit_names_the_limit(void **state)
{
    (void)state;
    uint64_t usual = limit_of(USER_MEMORY);
    struct charge charge = {0};
    limit_set(USER_MEMORY, 1000);
    struct error *error = budget_charge(user_budget(&user), &charge, 1001);
    limit_set(USER_MEMORY, usual);
    assert_int_equal(charge.amount, 0);
    error = error_prefix(error, "access %d: ", 3);
    assert_string_equal(error->message, "access 3: the limit \"memory\" of 1000 bytes of "
                                        "bookkeeping per user is reached");
    assert_int_equal(error_into_code(error), -ENOBUFS);
    assert_null(error_prefix(NULL, "no error: "));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WORLD_TEST(a_split_without_memory_lets_no_part_overtake_the_whole),
        WORLD_TEST(a_merge_without_memory_leaves_the_value_split),
        WORLD_TEST(memory_that_is_not_there_is_not_charged),
        WORLD_TEST(a_charge_refunds_what_it_took_and_only_once),
        WORLD_TEST(a_charge_that_does_not_fit_names_the_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
