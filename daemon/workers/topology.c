#include "daemon/workers/topology.h"

#include "daemon/runtime/thread/thread.h"

#include <errno.h>
#include <hwloc.h>
#include <stdbool.h>
#include <stdlib.h>

/* hwloc's plugins find devices, which are of no use here, and would load drivers' libraries. */
static int init_without_plugins(hwloc_topology_t *machine)
{
    static const char variable[] = "HWLOC_PLUGINS_PATH";
    // NOLINTBEGIN(concurrency-mt-unsafe): there is one thread
    bool is_set = getenv(variable);
    if (!is_set && setenv(variable, "", 0) < 0)
        return -1;
    int result = hwloc_topology_init(machine);
    if (!is_set)
        unsetenv(variable);
    // NOLINTEND(concurrency-mt-unsafe)
    return result;
}

static int load(struct topology *topology, hwloc_bitmap_t usable)
{
    if (init_without_plugins(&topology->machine) < 0)
        return -1;
    hwloc_topology_t machine = topology->machine;
    hwloc_topology_set_cache_types_filter(machine, HWLOC_TYPE_FILTER_KEEP_NONE);
    /* With this flag, hwloc does not run on each processor to ask what Linux has told it. */
    if (hwloc_topology_set_flags(machine, HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING) < 0 ||
        hwloc_topology_load(machine) < 0)
        return -1;
    return hwloc_get_cpubind(machine, usable, HWLOC_CPUBIND_THREAD);
}

static unsigned node_of(const struct topology *topology, hwloc_obj_t unit)
{
    for (unsigned i = 0; i < topology->node_count; i++)
        if (hwloc_bitmap_isset(unit->nodeset, topology->node_numbers[i]))
            return i;
    return 0;
}

/* How many usable units of its core come before it. */
static unsigned rank_in_core(hwloc_obj_t unit, hwloc_const_bitmap_t usable)
{
    unsigned rank = 0;
    if (unit->parent->type == HWLOC_OBJ_CORE)
        while ((unit = unit->prev_sibling))
            rank += (unsigned)hwloc_bitmap_isset(usable, unit->os_index);
    return rank;
}

static struct error *list_processors(struct topology *topology, hwloc_const_bitmap_t usable)
{
    hwloc_topology_t machine = topology->machine;
    unsigned count = hwloc_get_nbobjs_inside_cpuset_by_type(machine, usable, HWLOC_OBJ_PU);
    if (count == 0)
        return error_from_code(-ENODEV);
    topology->processors = calloc(count, sizeof *topology->processors);
    if (!topology->processors)
        return error_from_code(-ENOMEM);
    for (unsigned rank = 0; topology->processor_count < count; rank++) {
        hwloc_obj_t unit = NULL;
        while (
            (unit = hwloc_get_next_obj_inside_cpuset_by_type(machine, usable, HWLOC_OBJ_PU, unit)))
            if (rank_in_core(unit, usable) == rank)
                topology->processors[topology->processor_count++] = (struct processor){
                    hwloc_topology_is_thissystem(machine) ? (int)unit->os_index : CPU_ANY,
                    node_of(topology, unit)};
    }
    return NULL;
}

struct error *topology_init(struct topology *topology)
{
    *topology = (struct topology){0};
    hwloc_bitmap_t usable = hwloc_bitmap_alloc();
    struct error *error = NULL;
    if (!usable || load(topology, usable) < 0)
        error = error_from_code(usable ? errno : ENOMEM);
    hwloc_obj_t node = NULL;
    while (!error && topology->node_count < NODES_MAX &&
           (node = hwloc_get_next_obj_by_type(topology->machine, HWLOC_OBJ_NUMANODE, node)))
        topology->node_numbers[topology->node_count++] = node->os_index;
    if (!error)
        error = list_processors(topology, usable);
    hwloc_bitmap_free(usable);
    return error;
}

void topology_deinit(struct topology *topology)
{
    if (topology->machine)
        hwloc_topology_destroy(topology->machine);
    free(topology->processors);
}

int topology_find_node(const struct topology *topology, unsigned number)
{
    for (unsigned i = 0; i < topology->node_count; i++)
        if (topology->node_numbers[i] == number)
            return (int)i;
    return -1;
}

struct error *topology_bind(const struct topology *topology, void *pages, size_t size,
                            unsigned node)
{
    hwloc_obj_t object = hwloc_get_obj_by_type(topology->machine, HWLOC_OBJ_NUMANODE, node);
    /* For a full node this takes from the next. A strict binding would call the OOM killer. */
    return hwloc_set_area_membind(topology->machine, pages, size, object->nodeset,
                                  HWLOC_MEMBIND_BIND, HWLOC_MEMBIND_BYNODESET) < 0
               ? error_from_code(errno)
               : NULL;
}
