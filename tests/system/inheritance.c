/* A job that a more urgent one waits for gets ahead of a backlog of several seconds. */
#include "tests/system/accidents.h"
#include "tests/system/remote.h"

enum {
    BACKLOG = 3000,
    JOB_US = 2000,
};

#define LOW PHL_PRIORITY(PHL_PRIORITY_LOW)
#define HIGH PHL_PRIORITY(PHL_PRIORITY_HIGH)
#define QUICK(...) submit(PHL_JOB(accident.burn, NUMBER(0), __VA_ARGS__))

static void submit_backlog(int priority)
{
    for (int i = 0; i < BACKLOG; i++)
        assert_ok(
            phl_submit(conn, PHL_JOB(accident.burn, NUMBER(JOB_US), PHL_PRIORITY(priority)), NULL));
}

static void assert_overtakes(phl_outcome job)
{
    assert_done(job);
    assert_true(status()->jobs_unfinished > BACKLOG / 2);
}

TEST_WITH(a_chain_of_writers_inherits, "--workers=1")
{
    load_accident(trust);
    phl_value x = new_text("x");
    submit_backlog(PHL_PRIORITY_NORMAL);
    for (int i = 0; i < 100; i++)
        QUICK(WRITES(x), PHL_PRIORITY(i % 2 ? PHL_PRIORITY_LOW : PHL_PRIORITY_NORMAL));
    assert_overtakes(QUICK(READS(x), HIGH));
}

TEST_WITH(so_do_readers_and_what_they_wait_for, "--workers=1")
{
    load_accident(trust);
    phl_value x = new_text("x");
    phl_value y = new_text("y");
    submit_backlog(PHL_PRIORITY_NORMAL);
    phl_outcome first = QUICK(LOW);
    QUICK(WRITES(y), PHL_AFTER(ALL(first, QUICK(PHL_LABEL("second")))));
    QUICK(READS(x));
    QUICK(PHL_ACCESS(phl_read(x), phl_read(y)));
    assert_overtakes(QUICK(WRITES(x), HIGH));
}

TEST_WITH(a_normal_job_raises_a_low_one, "--workers=1")
{
    load_accident(trust);
    submit_backlog(PHL_PRIORITY_LOW);
    phl_outcome low = QUICK(LOW);
    assert_pending(low);
    assert_overtakes(QUICK(PHL_AFTER(low)));
}

TEST_WITH(a_job_that_is_not_waited_for_keeps_its_priority, "--workers=1")
{
    phl_value x = new_text("x");
    phl_outcome gate = new_gate();
    phl_outcome writer = RUN(nop, WRITES(x), PHL_AFTER(gate), LOW);
    phl_outcome fellow = RUN(nop, READS(x), LOW);
    RUN(nop, READS(x), HIGH);
    phl_outcome later = RUN(nop, WRITES(x), LOW);
    await_condition(info_of(writer)->priority == PHL_PRIORITY_HIGH);
    assert_int_equal(info_of(fellow)->priority, PHL_PRIORITY_LOW);
    assert_int_equal(info_of(later)->priority, PHL_PRIORITY_LOW);
}

static int count_if_high_child(const phl_job_info *info, void *count)
{
    *(int *)count += info->parent && info->priority == PHL_PRIORITY_HIGH;
    return 0;
}

static int count_high_children(void)
{
    int count = 0;
    assert_ok(phl_jobs_list(conn, count_if_high_child, &count));
    return count;
}

TEST_WITH(the_children_of_a_job_that_has_started_inherit_too, "--workers=1")
{
    phl_job *parent = PUPPET(LOW);
    phl_outcome promised;
    new_promise(parent, &promised);
    SPAWN(parent, "nop", PHL_AFTER(promised));
    park(parent, phl_join(parent));
    RUN(nop, PHL_AFTER(outcome_of(parent)), HIGH);
    await_condition(count_high_children() == 1);
    assert_code(phl_cancel(outcome_of(parent)), PHL_AFTER_START);
    end_done(parent);
}

/* Breadth first, it would have thousands of jobs at once. */
TEST_WITH(a_tree_of_any_priority_stays_small, "--workers=2", "--limit=jobs=2000")
{
    assert_int_equal(number_of(RUN(fibonacci, NUMBER(20), HIGH)), 6765);
    assert_int_equal(number_of(RUN(fibonacci, NUMBER(20), LOW)), 6765);
}
