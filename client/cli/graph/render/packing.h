/*
 * Packs the unconnected components of a graph into rows, so that the picture has about the shape of
 * a screen. Graphviz would put them in one tall column, and its own packing drops the labels of
 * edges.
 */
#pragma once

#include "client/cli/graph/model/fold.h"

/* An invisible edge between two nodes, which puts one component behind another. */
struct spacer {
    uint32_t from;
    uint32_t to;
};

struct packing {
    GArray *spacers; /* which the caller frees */
    bool downward;   /* or else the arrows point to the right */
};

struct packing packing_plan(const fold *folded);
