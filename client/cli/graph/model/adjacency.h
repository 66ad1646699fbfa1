/* Adjacency lists of a graph, all in one array. */
#pragma once

#include <glib.h>
#include <stddef.h>
#include <stdint.h>

/* The indexes of the edges at vertex v are edges[starts[v]] to edges[starts[v + 1] - 1]. */
struct adjacency {
    uint32_t *starts;
    uint32_t *edges;
};

/* Each element of `edges` has its vertex as a uint32_t at `offset`. Replaces the old lists. */
void adjacency_build(struct adjacency *adjacency, uint32_t vertex_count, GArray *edges,
                     size_t offset);
void adjacency_clear(struct adjacency *adjacency);
