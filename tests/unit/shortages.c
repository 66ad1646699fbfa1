/* What is left in order when one allocation fails. The linker sends the core's calloc() here. */
#include "daemon/runtime/builtin/builtin.h"
#include "tests/unit/world.h"

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
void *__real_calloc(size_t count, size_t size);
void *__wrap_calloc(size_t count, size_t size);

static bool next_one_fails;

void *__wrap_calloc(size_t count, size_t size)
{
    bool is_short = next_one_fails;
    next_one_fails = false;
    return is_short ? NULL : __real_calloc(count, size);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* Returns the outcome. */
static struct outcome *split(struct value *whole, struct value **half)
{
    struct partition *partition;
    struct outcome *outcome;
    assert_int_equal(partition_of_ranges((uint64_t[]){0}, (uint64_t[]){4}, 1, &partition).code, 0);
    *half = keep_value(value_part(whole, partition, 0));
    assert_int_equal(LOCKED(builtin_split(&owner, whole, partition, &outcome)).code, 0);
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
    assert_int_equal(LOCKED(builtin_merge(&owner, whole, &failed)).code, 0);
    keep_outcome(failed);
    SUBMIT(succeeds, 'b', whole, PHL_WRITE);
    SUBMIT(succeeds, 'c', half, PHL_WRITE);
    run_newest_first();
    assert_int_equal(code_of(failed), -ENOMEM);
    assert_string_equal(trace, "abc");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WORLD_TEST(a_split_without_memory_lets_no_part_overtake_the_whole),
        WORLD_TEST(a_merge_without_memory_leaves_the_value_split),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
