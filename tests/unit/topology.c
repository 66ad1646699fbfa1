/* Processors and NUMA nodes, on machines that hwloc makes up and on this one. */
#include "daemon/workers/topology.h"
#include "daemon/runtime/thread/thread.h"
#include "tests/unit/unit.h"

#include <sched.h>
#include <stdlib.h>

/* The node's number for each processor, in their order. */
static void assert_nodes(const char *machine, const char *expected)
{
    struct topology topology;
    char numbers[64] = "";
    assert_int_equal(setenv("HWLOC_SYNTHETIC", machine, 1), 0);
    assert_null(topology_init(&topology));
    assert_int_equal(unsetenv("HWLOC_SYNTHETIC"), 0);
    for (unsigned i = 0; i < topology.processor_count; i++) {
        unsigned node = topology.processors[i].node;
        numbers[i] = (char)('0' + topology.node_numbers[node]);
        assert_int_equal(topology_find_node(&topology, topology.node_numbers[node]), node);
        assert_int_equal(topology.processors[i].cpu, CPU_ANY);
    }
    assert_string_equal(numbers, expected);
    assert_int_equal(topology_find_node(&topology, 9), -1);
    topology_deinit(&topology);
}

static void processors_go_node_by_node(void **state)
{
    (void)state;
    assert_nodes("core:3 pu:1", "000");
    assert_nodes("pack:2 numa:2 core:2 pu:1", "00112233");
}

static void every_core_comes_before_a_second_thread_of_any(void **state)
{
    (void)state;
    assert_nodes("numa:2 core:2 pu:2", "00110011");
}

static void nodes_keep_the_numbers_that_the_system_gives_them(void **state)
{
    (void)state;
    assert_nodes("numa:2(indexes=2,7) core:2 pu:1", "2277");
}

static void the_processors_are_those_of_the_affinity_mask(void **state)
{
    (void)state;
    struct topology topology;
    assert_null(topology_init(&topology));
    int last = topology.processors[topology.processor_count - 1].cpu;
    topology_deinit(&topology);
    cpu_set_t mask;
    CPU_ZERO(&mask);
    CPU_SET(last, &mask);
    assert_int_equal(sched_setaffinity(0, sizeof mask, &mask), 0);
    assert_int_equal(sched_getcpu(), last);
    assert_null(topology_init(&topology));
    assert_int_equal(topology.processor_count, 1);
    assert_int_equal(topology.processors[0].cpu, last);
    topology_deinit(&topology);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(processors_go_node_by_node),
        cmocka_unit_test(every_core_comes_before_a_second_thread_of_any),
        cmocka_unit_test(nodes_keep_the_numbers_that_the_system_gives_them),
        cmocka_unit_test(the_processors_are_those_of_the_affinity_mask),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
