/* Named executors, which take cores from `default` and give them back. */
#include "tests/system/remote.h"

#define FAST PHL_EXECUTOR("fast")

static int create(const char *name, uint32_t workers, const char *scheduler)
{
    return phl_executor_create(
        conn, &(phl_executor_spec){sizeof(phl_executor_spec), name, scheduler, workers, 0});
}

static int spell(const phl_executor_info *info, void *stream)
{
    fprintf(stream, "%s%s:%s:", info->name, info->leaving ? "!" : "", info->scheduler);
    for (size_t i = 0; i < info->worker_count; i++)
        fprintf(stream, "%d", (int)info->workers[i]);
    return fputc(' ', stream) == EOF;
}

/* Such as "default:pool:012 fast:pool:3 ", with "!" after the name of one that is leaving. */
static const char *executors(void)
{
    char *text = scratch_memory(256);
    FILE *stream = fmemopen(text, 256, "w");
    assert_ok(phl_executors_list(conn, spell, stream));
    fclose(stream);
    return text;
}

TEST_WITH(a_step_on_a_core_that_an_executor_has_taken_holds_up_no_other_job, "--workers=2")
{
    phl_job *jobs[] = {await_step(PUPPET()), await_step(PUPPET())};
    size_t last = phl_worker(jobs[0]) == 1 ? 0 : 1;
    end_done(jobs[!last]);
    assert_ok(create("fast", 1, NULL));
    assert_done(RUN(nop));
    end_done(jobs[last]);
}

TEST(an_executor_has_its_cores_to_itself_until_it_gives_them_back)
{
    assert_ok(create("fast", 2, NULL));
    assert_string_equal(executors(), "default:pool:01 fast:pool:23 ");
    phl_job *busy[] = {await_step(PUPPET()), await_step(PUPPET())};
    assert_true(phl_worker(busy[0]) < 2 && phl_worker(busy[1]) < 2);
    assert_int_equal(phl_worker_count(busy[0]), 2);
    phl_job *third = PUPPET(PHL_EXECUTOR("default"));
    phl_job *own[] = {await_step(PUPPET(FAST)), await_step(PUPPET(FAST))};
    assert_int_equal(phl_worker(own[0]) + phl_worker(own[1]), 2 + 3);
    end_done(own[0]);
    end_done(own[1]);
    assert_done(ALL(outcome_of(own[0]), outcome_of(own[1])));
    assert_code(info_of(outcome_of(third))->phase, PHL_READY);

    assert_ok(phl_executor_destroy(conn, "fast"));
    await_condition(strcmp(executors(), "default:pool:0123 ") == 0);
    assert_true(phl_worker(third) >= 2);
    assert_fails(RUN(nop, FAST), -ENOENT);
    end_done(third);
    end_done(busy[0]);
    end_done(busy[1]);
}

TEST_WITH(a_core_moves_when_its_step_ends_and_leaves_its_jobs_behind, "--workers=2")
{
    phl_job *jobs[] = {await_step(PUPPET()), await_step(PUPPET())};
    unsigned last = phl_worker(jobs[1]) == 1;
    phl_job *child = CHILD_PUPPET(jobs[last], PHL_LABEL("in the deque of the one that moves"));
    assert_ok(create("fast", 1, "pool"));
    phl_job *own = PUPPET(FAST);
    assert_code(info_of(outcome_of(own))->phase, PHL_READY);
    end_done(jobs[last]);
    assert_int_equal(phl_worker(own), 1);
    end_done(jobs[!last]);
    assert_int_equal(phl_worker(child), 0);
    end_done(child);
    end_done(own);
}

/* The workers that move are still searching, after the job that they have just run. */
TEST(a_core_that_has_been_taken_runs_no_later_job_of_default)
{
    for (int i = 0; i < 200; i++) {
        assert_int_equal(number_of(RUN(fibonacci, NUMBER(5))), 5);
        assert_ok(create("fast", 3, NULL));
        phl_job *job = PUPPET();
        unsigned worker = phl_worker(job);
        end_done(job);
        assert_ok(phl_executor_destroy(conn, "fast"));
        assert_int_equal(worker, 0);
    }
}

TEST(children_inherit_an_executor_or_name_their_own)
{
    assert_ok(create("fast", 2, NULL));
    phl_job *parent = PUPPET(FAST);
    phl_job *heir = CHILD_PUPPET(parent, PHL_LABEL("heir"));
    phl_job *other = CHILD_PUPPET(parent, PHL_EXECUTOR("default"));
    assert_true(phl_worker(heir) >= 2 && phl_worker(other) < 2);
    phl_job *grandchild = CHILD_PUPPET(other, PHL_LABEL("follows its own parent"));
    assert_true(phl_worker(grandchild) < 2);
    phl_job *all[] = {grandchild, other, heir, parent};
    for (size_t i = 0; i < LENGTH(all); i++)
        end_done(all[i]);
    assert_done(outcome_of(parent));
}

TEST(a_destroyed_executor_keeps_its_cores_for_the_jobs_that_it_has)
{
    assert_ok(create("fast", 1, NULL));
    phl_outcome gate = new_gate();
    phl_job *late = PUPPET(FAST, PHL_AFTER(gate));
    phl_outcome canceled = RUN(nop, FAST, PHL_AFTER(gate));
    assert_ok(phl_executor_destroy(conn, "fast"));
    assert_code(phl_executor_destroy(conn, "fast"), -ENOENT);
    assert_ok(create("fast", 1, "debug:7"));
    assert_string_equal(executors(), "default:pool:01 fast!:pool:3 fast:debug:7:2 ");
    assert_code(phl_cancel(canceled), PHL_BEFORE_START);
    open_gate(gate);
    assert_int_equal(phl_worker(late), 3);
    end_done(late);
    assert_code(phl_finish(conn, PHL_FOREVER, NULL), PHL_DONE);
    assert_string_equal(executors(), "default:pool:013 fast:debug:7:2 ");
}

static const char *order_under(const char *scheduler)
{
    enum {
        COUNT = 12
    };
    phl_outcome jobs[COUNT];
    char *order = scratch_memory(COUNT + 1);
    assert_ok(create("serial", 1, scheduler));
    phl_job *blocker = await_step(PUPPET(PHL_EXECUTOR("serial")));
    uint64_t first = tickets_drawn() + 1;
    for (size_t i = 0; i < COUNT; i++)
        jobs[i] = RUN(ticket, PHL_EXECUTOR("serial"));
    assert_ok(phl_flush(conn));
    await_phase(jobs[COUNT - 1], PHL_READY);
    end_done(blocker);
    for (size_t i = 0; i < COUNT; i++)
        order[(number_of(jobs[i]) - first) % COUNT] = (char)('a' + i);
    assert_ok(phl_executor_destroy(conn, "serial"));
    return order;
}

TEST(a_debug_executor_runs_jobs_in_the_order_of_its_seed)
{
    assert_string_equal(order_under("debug"), "abcdefghijkl");
    const char *shuffled = order_under("debug:5");
    assert_string_not_equal(shuffled, "abcdefghijkl");
    assert_string_equal(order_under("debug:5"), shuffled);
}

TEST(an_executor_that_cannot_be_is_refused)
{
    assert_code(create("greedy", 4, NULL), -ENOSPC);
    assert_contains(phl_last_error(), "can spare 3");
    assert_code(create("idle", 0, NULL), -EINVAL);
    assert_code(create("two words", 1, NULL), -EINVAL);
    assert_code(create("blocking", 1, NULL), -EINVAL);
    assert_code(create("odd", 1, "fifo"), -EINVAL);
    assert_code(create("serial", 2, "debug"), -EINVAL);
    assert_code(create("default", 1, NULL), -EEXIST);
    assert_code(phl_executor_destroy(conn, "default"), -EINVAL);
    assert_string_equal(executors(), "default:pool:0123 ");
}

TEST(epochs_hold_while_cores_come_and_go)
{
    phl_value counter = new_zeros(sizeof(uint64_t));
    phl_outcome tree = RUN(fibonacci, NUMBER(14));
    for (int i = 0; i < 100; i++) {
        /* The last one may have yet to give its cores back. */
        await_condition(create("fast", 1 + (i % 4 == 0), i % 4 == 1 ? "debug" : "pool") == 0);
        for (int j = 0; j < 10; j++)
            assert_ok(phl_submit(conn,
                                 PHL_JOB(kernels.increment, WRITES(counter),
                                         PHL_EXECUTOR(j % 3 ? "default" : "fast")),
                                 NULL));
        assert_ok(phl_executor_destroy(conn, "fast"));
    }
    uint64_t count;
    assert_ok(phl_value_get(counter, &count, sizeof count));
    assert_int_equal(count, 1000);
    assert_int_equal(number_of(tree), 377);
}

TEST(canceled_jobs_of_one_executor_never_get_in_the_way_of_the_next)
{
    const char *const schedulers[] = {"pool", "debug", "debug", "pool"};
    for (int i = 0; i < 100; i++) {
        phl_outcome unwanted[40];
        assert_ok(create("fast", 1, schedulers[i % LENGTH(schedulers)]));
        phl_job *parent = PUPPET();
        end_done(CHILD_PUPPET(parent, FAST));
        end_done(parent);
        for (size_t j = 0; j < LENGTH(unwanted); j++)
            unwanted[j] = RUN(spin, FAST);
        assert_ok(phl_executor_destroy(conn, "fast"));
        for (size_t j = LENGTH(unwanted); j-- > 0;)
            phl_cancel(unwanted[j]);
        assert_code(phl_finish(conn, PHL_FOREVER, NULL), PHL_DONE);
        assert_string_equal(executors(), "default:pool:0123 ");
    }
}

TEST(the_daemon_stops_with_jobs_on_executors_that_stay_and_leave)
{
    assert_ok(create("fast", 2, NULL));
    assert_ok(create("serial", 1, "debug:3"));
    phl_outcome gate = new_gate();
    for (int i = 0; i < 100; i++) {
        const char *name = i % 2 ? "fast" : "serial";
        RUN(fibonacci, NUMBER(12), PHL_EXECUTOR(name), PHL_FLAGS(PHL_DETACHED));
        RUN(blocking_nop, PHL_EXECUTOR(name));
        RUN(blocking_nop, PHL_EXECUTOR(name), PHL_AFTER(gate));
    }
    assert_ok(phl_executor_destroy(conn, "fast"));
    assert_contains(executors(), "fast!");
    restart_daemon("--workers=4");
}
