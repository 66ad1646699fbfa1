/* Works out the time that each job spent itself, as opposed to waiting for other jobs. */
#pragma once

#include "client/cli/graph/model/model.h"

/*
 * Sets `until`, `time` and the intervals of each vertex. A job's time runs from its first step to
 * its end, so that a sleep counts. It leaves out the waits for other timed jobs of the graph, such
 * as children, which have that time themselves.
 *
 * A job that has a time has an interval for each step, and a last one up to its end. They are in
 * order and do not overlap. Where the steps are unknown, one interval stands for them all.
 */
void intervals_find(model *graph);

/* Returns how many of the vertex's intervals begin before `moment`. */
uint32_t intervals_begun_before(const model *graph, const struct vertex *vertex, uint64_t moment);

/* Returns how many of the vertex's intervals have a step that begins before `moment`. */
uint32_t intervals_stepped_before(const model *graph, const struct vertex *vertex, uint64_t moment);
