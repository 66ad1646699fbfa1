/* NUMA nodes: the policy on a machine that hwloc makes up, and binding on this one. */
#include "tests/system/remote.h"

#include <linux/mempolicy.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    WORKERS = 4,
    LOW = 2, /* the numbers of the nodes, which have two workers each */
    HIGH = 7,
};

static void on_two_nodes(void)
{
    assert_ok(setenv("HWLOC_SYNTHETIC", "numa:2(indexes=2,7) core:2 pu:1", 1));
    restart_daemon("--workers=4");
    assert_ok(unsetenv("HWLOC_SYNTHETIC"));
}

static int node_of(phl_job *job)
{
    return phl_worker(job) < 2 ? LOW : HIGH;
}

static int check_node(const phl_worker_info *info, void *context)
{
    (void)context;
    return info->node != (info->index < 2 ? LOW : HIGH) || info->cpu != -1;
}

/* jobs[i] is in a step on worker i. */
static void occupy_all(phl_job *jobs[WORKERS])
{
    for (size_t i = 0; i < WORKERS; i++) {
        phl_job *job = PUPPET();
        jobs[phl_worker(job)] = job;
    }
}

static void end_all(phl_job *const *jobs, size_t count)
{
    for (size_t i = 0; i < count; i++)
        end_done(jobs[i]);
}

TEST(a_job_runs_on_its_node_while_that_has_an_idle_worker_and_else_on_another)
{
    on_two_nodes();
    assert_ok(phl_workers_list(conn, check_node, NULL));
    phl_job *first = PUPPET(PHL_NODE(HIGH));
    assert_int_equal(node_of(first), HIGH);
    phl_job *low = CHILD_PUPPET(first, PHL_NODE(LOW));
    assert_int_equal(node_of(low), LOW);
    phl_job *second = CHILD_PUPPET(low, PHL_NODE(HIGH));
    assert_int_equal(node_of(second), HIGH);
    phl_job *third = PUPPET(PHL_NODE(HIGH));
    assert_int_equal(node_of(third), LOW);
    end_all((phl_job *[]){third, second, low, first}, WORKERS);
}

TEST(a_child_is_left_to_the_idle_worker_of_its_node)
{
    on_two_nodes();
    for (int node = HIGH; node >= LOW; node -= HIGH - LOW) {
        phl_job *parent = PUPPET(PHL_NODE(node));
        assert_int_equal(node_of(parent), node);
        phl_job *child = CHILD_PUPPET(parent, PHL_LABEL("inherits the node"));
        assert_int_equal(node_of(child), node);
        end_all((phl_job *[]){child, parent}, 2);
    }
}

TEST(a_worker_takes_the_jobs_of_its_own_node_first)
{
    phl_job *jobs[WORKERS];
    on_two_nodes();
    occupy_all(jobs);
    phl_job *far = PUPPET(PHL_NODE(LOW));
    phl_job *near = PUPPET(PHL_NODE(HIGH));
    assert_ok(phl_flush(conn));
    end_done(jobs[3]);
    assert_int_equal(phl_worker(near), 3);
    end_done(near);
    assert_int_equal(phl_worker(far), 3);
    end_all((phl_job *[]){far, jobs[0], jobs[1], jobs[2]}, WORKERS);
}

/* Each thief in turn, so that no order of victims passes by luck. */
TEST(a_thief_prefers_its_own_node)
{
    on_two_nodes();
    for (unsigned thief = 0; thief < WORKERS; thief++) {
        phl_job *jobs[WORKERS];
        occupy_all(jobs);
        phl_job *far = CHILD_PUPPET(jobs[thief ^ 2], PHL_LABEL("far"));
        phl_job *other = CHILD_PUPPET(jobs[thief ^ 3], PHL_LABEL("far too"));
        phl_job *near = CHILD_PUPPET(jobs[thief ^ 1], PHL_LABEL("near"));
        end_done(jobs[thief]);
        assert_int_equal(phl_worker(near), thief);
        assert_true(!is_active(far) && !is_active(other));
        end_all((phl_job *[]){near, jobs[thief ^ 1], jobs[thief ^ 2], jobs[thief ^ 3], far, other},
                6);
        assert_code(phl_finish(conn, PHL_FOREVER, NULL), PHL_DONE);
    }
}

TEST(an_executor_takes_the_cores_of_one_node_and_serves_jobs_of_any)
{
    on_two_nodes();
    phl_executor_spec spec = {sizeof spec, "low", NULL, 3, LOW + 1};
    assert_code(phl_executor_create(conn, &spec), -ENOSPC);
    assert_contains(phl_last_error(), "can spare 2 on that node");
    spec.workers = 2;
    assert_ok(phl_executor_create(conn, &spec));
    phl_job *stranger = PUPPET(PHL_EXECUTOR("low"), PHL_NODE(HIGH));
    phl_job *rest = PUPPET(PHL_NODE(LOW));
    assert_true(node_of(stranger) == LOW && node_of(rest) == HIGH);
    end_all((phl_job *[]){stranger, rest}, 2);
}

TEST(a_node_that_is_not_there_is_refused)
{
    phl_value value;
    on_two_nodes();
    assert_fails(RUN(nop, PHL_NODE(0)), -ENODEV);
    assert_fails(RUN(nop, PHL_NODE(65536 + LOW)), -ENODEV);
    phl_executor_spec executor = {sizeof executor, "lost", NULL, 1, 1};
    assert_code(phl_executor_create(conn, &executor), -ENODEV);
    phl_value_spec spec = {.size = sizeof spec, .name = NAME, .node_plus_one = 1};
    assert_code(phl_value_create(conn, &spec, &value), -ENODEV);
    assert_contains(phl_last_error(), "no NUMA node 0");

    phl_value_info *info;
    spec.node_plus_one = HIGH + 1;
    assert_code(phl_value_create(conn, &spec, &value), 1);
    assert_ok(phl_value_info_get(conn, NAME, &info));
    assert_int_equal(info->node, HIGH);
    phl_value_info_free(info);
}

/* The policy of shared memory belongs to its pages, so this process sees what the daemon has set.
 */
static int policy_of(phl_value value)
{
    void *data;
    int policy = -1;
    phl_buffer buffer = hold(value, PHL_READ, &data);
    syscall(SYS_get_mempolicy, &policy, NULL, 0, data, MPOL_F_ADDR);
    assert_ok(phl_buffer_release(buffer));
    return policy;
}

static int note_node(const phl_worker_info *info, void *spec)
{
    ((phl_value_spec *)spec)->node_plus_one = (uint32_t)info->node + 1;
    return 1;
}

TEST(a_bound_value_has_its_pages_bound_also_after_it_has_grown)
{
    phl_value bound;
    phl_value_spec spec = {.size = sizeof spec};
    phl_value loose = new_text("loose");
    if (policy_of(loose) != MPOL_DEFAULT) {
        print_message("This system has no memory policies, or has set one.\n");
        skip();
    }
    assert_code(phl_workers_list(conn, note_node, &spec), 1);
    assert_code(phl_value_create(conn, &spec, &bound), 1);
    RUN(append, TEXT("small"), WRITES(bound));
    assert_true(policy_of(bound) > MPOL_DEFAULT);
    assert_ok(phl_value_set(bound, scratch_memory(8 << 20), 8 << 20));
    assert_true(policy_of(bound) > MPOL_DEFAULT);
    assert_int_equal(policy_of(new_zeros(8 << 20)), MPOL_DEFAULT);
}
