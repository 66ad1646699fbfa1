/* The work-stealing deque, which never looks at what its pointers lead to. */
#include "daemon/runtime/sched/pool/deque.h"
#include "tests/unit/unit.h"

#include <pthread.h>

enum {
    JOBS = 1 << 20,
    THIEVES = 3,
};

struct task {
    unsigned char pushed, taken; /* not atomic, so that TSan checks the hand-over */
};

static struct deque deque;
static struct task jobs[JOBS];
static atomic_bool over;

static bool use(struct task *job)
{
    if (job)
        job->taken += job->pushed;
    return job;
}

static void *steal(void *context)
{
    while (!over)
        use(deque_take(&deque));
    return context;
}

static void the_worker_pops_the_newest_and_a_thief_takes_the_oldest(void **state)
{
    (void)state;
    assert_null(deque_pop(&deque));
    for (size_t i = 0; i < 3; i++)
        assert_true(deque_push(&deque, &jobs[i]));
    assert_ptr_equal(deque_pop(&deque), &jobs[2]);
    assert_ptr_equal(deque_take(&deque), &jobs[0]);
    assert_ptr_equal(deque_pop(&deque), &jobs[1]);
    assert_null(deque_take(&deque));
    assert_int_equal(deque_length(&deque), 0);
}

static void a_full_deque_refuses_and_loses_nothing(void **state)
{
    (void)state;
    for (size_t i = 0; i < DEQUE_SIZE; i++)
        assert_true(deque_push(&deque, &jobs[i]));
    assert_false(deque_push(&deque, &jobs[DEQUE_SIZE]));
    assert_ptr_equal(deque_take(&deque), &jobs[0]);
    assert_true(deque_push(&deque, &jobs[DEQUE_SIZE]));
    for (size_t i = 1; i <= DEQUE_SIZE; i++)
        assert_ptr_equal(deque_take(&deque), &jobs[i]);
}

/* The first half keeps the deque nearly empty, to fight over the last job. The second fills it. */
static void each_job_is_taken_exactly_once(void **state)
{
    (void)state;
    pthread_t thieves[THIEVES];
    for (size_t i = 0; i < THIEVES; i++)
        assert_int_equal(pthread_create(&thieves[i], NULL, steal, NULL), 0);
    for (size_t i = 0; i < JOBS; i++) {
        jobs[i].pushed = 1;
        while (!deque_push(&deque, &jobs[i]))
            use(deque_pop(&deque));
        if (i < JOBS / 2 && i % 3 == 0)
            while (use(deque_pop(&deque)))
                ;
    }
    while (use(deque_pop(&deque)))
        ;
    over = true;
    for (size_t i = 0; i < THIEVES; i++)
        assert_int_equal(pthread_join(thieves[i], NULL), 0);
    for (size_t i = 0; i < JOBS; i++)
        assert_int_equal(jobs[i].taken, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_worker_pops_the_newest_and_a_thief_takes_the_oldest),
        cmocka_unit_test(a_full_deque_refuses_and_loses_nothing),
        cmocka_unit_test(each_job_is_taken_exactly_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
