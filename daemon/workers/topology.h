/*
 * The processors that this process may use and their NUMA nodes, through hwloc. A node has a
 * number, which is the system's and what users say, and an index among the nodes.
 *
 * With HWLOC_SYNTHETIC in its environment the daemon sees a made-up machine and pins nothing. That
 * is how the NUMA policy is tested. It has not been measured on a machine with several sockets.
 */
#pragma once

#include "daemon/base/error.h"

#include <stddef.h>

enum {
    NODES_MAX = 255 /* further nodes count as the first */
};

struct processor {
    int cpu;       /* CPU_ANY if the topology is not this machine's */
    unsigned node; /* an index */
};

struct topology {
    struct hwloc_topology *machine;
    /* One processor of each core comes before a second of any. Otherwise they go node by node. */
    struct processor *processors;
    unsigned processor_count;
    unsigned node_count;
    unsigned node_numbers[NODES_MAX];
};

/* Must precede all other threads. topology_deinit() follows, also after a failure. */
MUST_USE struct error *topology_init(struct topology *topology);
void topology_deinit(struct topology *topology);

/* The index of the node with that number, or -1. */
int topology_find_node(const struct topology *topology, unsigned number);

/* Has these pages come from the node with that index from now on. Any thread may call it. */
MUST_USE struct error *topology_bind(const struct topology *topology, void *pages, size_t size,
                                     unsigned node);
