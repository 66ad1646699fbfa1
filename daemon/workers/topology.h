/*
 * The processors that this process may use and their NUMA nodes, through hwloc. A node has a
 * number, which is the system's and what users say, and an index among the nodes.
 */
#pragma once

#include "daemon/base/error.h"

#include <stddef.h>

enum {
    NODES_MAX = 255 /* the rest of a larger machine count as the first */
};

struct processor {
    int cpu;       /* CPU_ANY if the topology is not this machine's */
    unsigned node; /* an index */
};

struct topology {
    struct hwloc_topology *machine;
    /* One of each core comes before a second of any, and otherwise they go node by node. */
    struct processor *processors;
    unsigned processor_count;
    unsigned node_count;
    unsigned node_numbers[NODES_MAX];
};

/* Before there are other threads. Deinitialise it also after a failure. */
MUST_USE struct error *topology_init(struct topology *topology);
void topology_deinit(struct topology *topology);

/* The index of the node with that number, or -1. */
int topology_find_node(const struct topology *topology, unsigned number);

/* From now on these pages come from the node with that index. From any thread. */
MUST_USE struct error *topology_bind(const struct topology *topology, void *pages, size_t size,
                                     unsigned node);
