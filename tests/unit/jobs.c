/* Dependencies, cancels, children, and the check of a job's transitions. */
#include "daemon/runtime/job/lifecycle.h"
#include "daemon/runtime/job/scope.h"
#include "tests/unit/world.h"

#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MANY = 10000,
    FEW = 200,
};

static struct outcome *children[2];

static bool is_first_step(struct job *job)
{
    int *steps = job_state_block(job);
    trace_step(job);
    return (*steps)++ == 0;
}

static void trace_cleanup(struct job *job)
{
    trace_step(job);
}

static phl_step fail_in_second_step(struct job *job)
{
    return is_first_step(job) ? PHL_YIELD : fails.step(job);
}

static phl_step spawn_two_failures(struct job *job)
{
    children[0] = SPAWN(job, fails, 'a');
    children[1] = SPAWN(job, fails, 'b');
    return PHL_DONE;
}

static phl_step await_a_failure(struct job *job)
{
    return is_first_step(job) ? job_await_outcome(job, SPAWN(job, fails, 'a')) : PHL_DONE;
}

static phl_step join_two(struct job *job)
{
    if (!is_first_step(job))
        return PHL_DONE;
    children[0] = SPAWN(job, lingers, 'a');
    children[1] = SPAWN(job, succeeds, 'b');
    return job_await_children(job);
}

static phl_step lend_twice(struct job *job)
{
    if (!is_first_step(job))
        return PHL_DONE;
    SPAWN(job, succeeds, 'a', .mode = PHL_WRITE);
    SPAWN(job, succeeds, 'b', .mode = PHL_WRITE);
    return job_await_buffer(job, 0);
}

static phl_step spawn_many_failures(struct job *job)
{
    int *steps = job_state_block(job);
    struct outcome *child = SPAWN(job, fails);
    if (*steps == 0)
        children[0] = child;
    assert_in_range(job_scope(job)->member_count, 1, FEW);
    return ++*steps < MANY ? PHL_YIELD : PHL_DONE;
}

#define KERNEL(variable, function, hook)                                                           \
    static const struct kernel variable = {                                                        \
        .name = #variable, .step = (function), .cleanup = (hook), .def.state_size = sizeof(int)}
KERNEL(fails_late, fail_in_second_step, NULL);
KERNEL(spawns, spawn_two_failures, NULL);
KERNEL(keeps_spawning, spawn_many_failures, NULL);
KERNEL(awaits, await_a_failure, NULL);
KERNEL(joins, join_two, NULL);
KERNEL(joins_and_cleans, join_two, trace_cleanup);
KERNEL(lends, lend_twice, NULL);

static void an_error_reaches_dependents_with_its_origin(void **state)
{
    (void)state;
    struct outcome *head = SUBMIT(fails, 'A');
    struct outcome *tail = SUBMIT(succeeds, 'C', .after = SUBMIT(succeeds, 'B', .after = head));
    struct outcome *anyway = SUBMIT(succeeds, 'D', .after = tail, .flags = PHL_RUN_ANYWAY);
    run_oldest_first();
    assert_string_equal(trace, "AD");
    assert_int_equal(code_of(anyway), 0);
    assert_int_equal(code_of(tail), -EDOM);
    assert_int_equal(tail->error->origin, head->id);
    assert_string_equal(tail->error->kernel, "fails");
}

static void the_owner_gets_the_first_error_in_submission_order_once(void **state)
{
    (void)state;
    struct outcome *first = SUBMIT(fails, 'A');
    SUBMIT(fails, 'B');
    assert_int_equal(owner_unfinished(&owner), 2);
    run_newest_first();
    struct error *error = owner_take_error(&owner);
    assert_ptr_equal(error, first->error);
    error_unref(error);
    assert_null(owner_take_error(&owner));
}

static void the_owner_keeps_an_error_once_however_many_jobs_share_it(void **state)
{
    (void)state;
    struct outcome *sources[] = {SUBMIT(fails, 'A'), SUBMIT(fails, 'B')};
    run_oldest_first();
    for (size_t i = 0; i < MANY; i++)
        SUBMIT(succeeds, .after = sources[i % 2]);
    run_oldest_first();
    assert_in_range(owner.error_capacity, 1, FEW);
    error_mark_seen(sources[0]->error, owner.number);
    struct error *error = owner_take_error(&owner);
    assert_ptr_equal(error, sources[1]->error);
    error_unref(error);
}

static void a_job_that_is_canceled_before_its_start_never_runs(void **state)
{
    (void)state;
    struct outcome *ready = SUBMIT(joins_and_cleans, 'A');
    struct outcome *waiting = SUBMIT(succeeds, 'B', .after = new_external());
    assert_int_equal(cancel(ready), PHL_BEFORE_START);
    assert_int_equal(cancel(waiting), PHL_BEFORE_START);
    assert_true(has_stopped(ready));
    run_oldest_first();
    assert_string_equal(trace, "");
}

static void a_job_that_is_canceled_after_its_start_keeps_its_buffer_until_it_returns(void **state)
{
    (void)state;
    struct value *value = new_value();
    struct outcome *job = SUBMIT(lingers, 'A', value, PHL_WRITE);
    struct outcome *dependent = SUBMIT(succeeds, 'B', .after = job);
    struct outcome *next = SUBMIT(succeeds, 'C', value, PHL_WRITE | PHL_RECOVER);
    run_step(job);
    assert_int_equal(cancel(job), PHL_AFTER_START);
    assert_int_equal(code_of(dependent), -ECANCELED);
    assert_false(has_stopped(job));
    assert_false(is_ready(next));
    run_newest_first();
    assert_true(has_stopped(job));
    assert_string_equal(trace, "AAC");
}

static void a_cancel_after_the_end_has_no_effect(void **state)
{
    (void)state;
    struct outcome *job = SUBMIT(succeeds, 'A');
    run_step(job);
    assert_int_equal(cancel(job), PHL_AFTER_END);
    assert_int_equal(code_of(job), 0);
}

static void a_canceled_writer_retires_in_its_turn(void **state)
{
    (void)state;
    struct value *value = new_value();
    SUBMIT(lingers, 'A', value, PHL_WRITE);
    struct outcome *queued = SUBMIT(succeeds, 'B', value, PHL_WRITE);
    struct outcome *reader = SUBMIT(succeeds, 'c', value, PHL_READ);
    SUBMIT(succeeds, 'D', value, PHL_WRITE | PHL_RECOVER);
    cancel(queued);
    run_newest_first();
    assert_string_equal(trace, "AAD");
    assert_int_equal(code_of(reader), -ECANCELED);
}

static void an_error_after_a_cancel_is_late(void **state)
{
    (void)state;
    struct outcome *job = SUBMIT(fails_late, 'A');
    run_step(job);
    cancel(job);
    run_oldest_first();
    assert_int_equal(code_of(job), -ECANCELED);
    assert_int_equal(late_errors, 1);
}

static void a_parent_ends_last_with_the_error_of_its_first_child(void **state)
{
    (void)state;
    struct outcome *parent = SUBMIT(spawns, 'P');
    run_step(parent);
    run_step(children[1]);
    assert_int_equal(code_of(parent), -EAGAIN);
    run_oldest_first();
    assert_int_equal(code_of(parent), -EDOM);
    assert_int_equal(parent->error->origin, children[0]->id);
}

static void a_parent_holds_few_of_the_children_that_failed(void **state)
{
    (void)state;
    struct outcome *parent = SUBMIT(keeps_spawning, 'P');
    run_oldest_first();
    assert_int_equal(code_of(parent), -EDOM);
    assert_int_equal(parent->error->origin, children[0]->id);
}

static void a_child_that_was_only_awaited_fails_its_parent(void **state)
{
    (void)state;
    struct outcome *parent = SUBMIT(awaits, 'P');
    run_newest_first();
    assert_string_equal(trace, "PaP");
    assert_int_equal(code_of(parent), -EDOM);
}

static void joining_waits_for_every_child_and_cleanup_comes_last(void **state)
{
    (void)state;
    SUBMIT(joins_and_cleans, 'P');
    run_oldest_first();
    assert_string_equal(trace, "PabaPP");
}

static void canceling_a_parent_cancels_its_children_and_resumes_it(void **state)
{
    (void)state;
    struct outcome *parent = SUBMIT(joins, 'P');
    run_step(parent);
    run_step(children[0]);
    assert_int_equal(cancel(parent), PHL_AFTER_START);
    assert_int_equal(code_of(children[0]), -ECANCELED);
    assert_int_equal(code_of(children[1]), -ECANCELED);
    run_step(parent);
    assert_false(has_stopped(parent));
    run_oldest_first();
    assert_true(has_stopped(parent));
    assert_string_equal(trace, "PaPa");
}

static void children_enroll_inside_the_epoch_of_their_parent(void **state)
{
    (void)state;
    struct value *value = new_value();
    SUBMIT(lends, 'P', value, PHL_WRITE);
    SUBMIT(succeeds, 'Q', value, PHL_WRITE);
    run_newest_first();
    assert_string_equal(trace, "PabPQ");
}

static void a_child_has_no_more_rights_than_its_parent(void **state)
{
    (void)state;
    struct outcome *parent = SUBMIT(lends, 'P', new_value(), PHL_READ);
    run_oldest_first();
    assert_int_equal(code_of(parent), -EPERM);
    assert_string_equal(trace, "PP");
}

/* Runs in a forked child, whose standard error becomes `output`. */
static _Noreturn void launch_again(struct job *job, int output)
{
    /* The abort is expected, so it must leave no sanitizer's report and no core file. */
    (void)signal(SIGABRT, SIG_DFL);
    prctl(PR_SET_DUMPABLE, 0);
    dup2(output, STDERR_FILENO);
    job_launch(job);
    _exit(0);
}

static void a_checked_build_aborts_on_an_illegal_transition(void **state)
{
    (void)state;
    if (!CHECKS_ARE_ON)
        skip();
    struct job *job = job_of(SUBMIT(succeeds, 'A'));
    assert_int_equal(job_state(job), JOB_QUEUED);
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0)
        launch_again(job, ends[1]);
    close(ends[1]);

    int status;
    char message[1024] = "";
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFSIGNALED(status));
    assert_int_equal(WTERMSIG(status), SIGABRT);
    assert_true(read(ends[0], message, sizeof message - 1) > 0);
    assert_non_null(strstr(message, "transitions"));
    close(ends[0]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WORLD_TEST(an_error_reaches_dependents_with_its_origin),
        WORLD_TEST(the_owner_gets_the_first_error_in_submission_order_once),
        WORLD_TEST(the_owner_keeps_an_error_once_however_many_jobs_share_it),
        WORLD_TEST(a_job_that_is_canceled_before_its_start_never_runs),
        WORLD_TEST(a_job_that_is_canceled_after_its_start_keeps_its_buffer_until_it_returns),
        WORLD_TEST(a_cancel_after_the_end_has_no_effect),
        WORLD_TEST(a_canceled_writer_retires_in_its_turn),
        WORLD_TEST(an_error_after_a_cancel_is_late),
        WORLD_TEST(a_parent_ends_last_with_the_error_of_its_first_child),
        WORLD_TEST(a_parent_holds_few_of_the_children_that_failed),
        WORLD_TEST(a_child_that_was_only_awaited_fails_its_parent),
        WORLD_TEST(joining_waits_for_every_child_and_cleanup_comes_last),
        WORLD_TEST(canceling_a_parent_cancels_its_children_and_resumes_it),
        WORLD_TEST(children_enroll_inside_the_epoch_of_their_parent),
        WORLD_TEST(a_child_has_no_more_rights_than_its_parent),
        WORLD_TEST(a_checked_build_aborts_on_an_illegal_transition),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
