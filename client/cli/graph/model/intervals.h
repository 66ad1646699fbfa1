/* The time that each job spent itself. */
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

/* The index of the vertex's first interval that begins at `moment` or later, or their count. */
uint32_t intervals_begun_before(const model *graph, const struct vertex *vertex, uint64_t moment);

/* The same for the intervals' steps. */
uint32_t intervals_stepped_before(const model *graph, const struct vertex *vertex, uint64_t moment);
