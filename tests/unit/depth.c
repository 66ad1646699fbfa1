/* Long chains end on a stack that has two bytes for each of their links. */
#include "daemon/runtime/job/metadata.h"
#include "daemon/runtime/outcome/composite.h"
#include "tests/unit/world.h"

#include <sys/resource.h>

enum {
    LINKS = 1 << 17
};

static size_t generations;

static phl_step descend(struct job *job);
static const struct kernel descends = {.name = "descends", .step = descend};

/*
 * Logs with the chain of parents cut, so that a walk up the chain would miss the root. Such a walk
 * would make logging quadratic in the depth.
 */
__attribute__((format(printf, 2, 3))) static void log_across_a_cut(struct job *job,
                                                                   const char *format, ...)
{
    struct job *grandparent = job->parent->parent;
    va_list values;
    va_start(values, format);
    job->parent->parent = NULL;
    metadata_log(job, format, values);
    job->parent->parent = grandparent;
    va_end(values);
}

static phl_step descend(struct job *job)
{
    if (++generations < LINKS) {
        SPAWN(job, descends, .mode = PHL_WRITE);
    } else {
        log_across_a_cut(job, "bottom");
        SPAWN(job, fails, .mode = PHL_WRITE);
    }
    return PHL_DONE;
}

static int shrink_stack(void **state)
{
    (void)state;
    return setrlimit(RLIMIT_STACK, &(struct rlimit){(rlim_t)2 * LINKS, (rlim_t)2 * LINKS});
}

static void a_cancel_passes_down_after_lists(void **state)
{
    (void)state;
    struct outcome *head = new_external();
    struct outcome *tail = head;
    for (size_t i = 0; i < LINKS; i++)
        tail = SUBMIT(succeeds, .after = tail);
    cancel(head);
    assert_int_equal(code_of(tail), -ECANCELED);
}

static void canceled_writers_retire_together_behind_the_one_that_runs(void **state)
{
    (void)state;
    struct value *value = new_value();
    struct outcome *trigger = new_external();
    SUBMIT(succeeds, 0, value, PHL_WRITE, trigger);
    for (size_t i = 0; i < LINKS; i++)
        cancel(SUBMIT(succeeds, 0, value, PHL_WRITE));
    struct outcome *reader = SUBMIT(succeeds, 0, value, PHL_READ);
    run_oldest_first();
    assert_int_equal(code_of(reader), -EAGAIN);
    finish(trigger);
    run_oldest_first();
    assert_int_equal(code_of(reader), -ECANCELED);
}

static void composites_that_only_hold_each_other_fail_and_are_freed(void **state)
{
    (void)state;
    struct outcome *head = new_external();
    struct outcome *tail = outcome_ref(head);
    for (size_t i = 0; i < LINKS; i++) {
        struct outcome *member = tail;
        tail = composite_new(i % 2 ? COMPOSITE_ALL : COMPOSITE_ANY, &member, 1, fresh(),
                             user_budget(&user), NULL);
        outcome_unref(member);
    }
    finish_with_error(head, -EIO);
    assert_int_equal(code_of(keep_outcome(tail)), -EIO);
}

static void an_error_and_the_log_reach_the_top_of_a_line_of_descendants(void **state)
{
    (void)state;
    struct outcome *ancestor = SUBMIT(descends, 0, new_value(), PHL_WRITE);
    run_oldest_first();
    assert_int_equal(generations, LINKS);
    assert_int_equal(code_of(ancestor), -EDOM);
    static char log[LIMIT_LOG + 1];
    metadata_copy_log(job_of(ancestor), log, &(uint64_t){0});
    assert_string_equal(log, "bottom\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WORLD_TEST(a_cancel_passes_down_after_lists),
        WORLD_TEST(canceled_writers_retire_together_behind_the_one_that_runs),
        WORLD_TEST(composites_that_only_hold_each_other_fail_and_are_freed),
        WORLD_TEST(an_error_and_the_log_reach_the_top_of_a_line_of_descendants),
    };
    return cmocka_run_group_tests(tests, shrink_stack, NULL);
}
