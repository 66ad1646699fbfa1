/* What follows from the order of a graph: the time that each job spent, and the longest paths. */
#pragma once

#include "client/cli/graph/model.h"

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

/*
 * Sets the `time` of each vertex. That runs from a job's first step to its end, so that a sleep
 * counts. It leaves out the wait for other jobs of the graph, such as children, which have that
 * time themselves. It is never less than the job's steps took.
 */
void paths_time(model *graph);

/* Sets `depth` and `critical` in the graph. */
paths *paths_new(model *graph);
void paths_free(paths *found);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(paths, paths_free)
