/* The longest paths of a graph: the depth of each vertex, and the critical path. */
#pragma once

#include "client/cli/graph/model/model.h"

typedef struct paths {
    GArray *critical; /* the indexes of the vertices on the critical path, in order */
    uint64_t critical_time;
    uint32_t critical_jobs;
    bool by_time; /* or else the critical path is the one with the most jobs */
    bool cyclic;
    uint32_t jobs;
    uint32_t untimed_jobs;
    uint32_t max_depth;
} paths;

/* Sets `depth`, `critical` and `critical_time` in the graph, after intervals_find(). */
paths *paths_new(model *graph);
void paths_free(paths *found);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(paths, paths_free)
