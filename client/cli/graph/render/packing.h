/*
 * Gives a picture about the shape of a screen. Graphviz would put unconnected pieces in one tall
 * column, and its own packing of them drops the labels of edges.
 */
#pragma once

#include "client/cli/graph/model/fold.h"

/* An invisible edge between two nodes, which puts one piece behind another. */
struct spacer {
    uint32_t from;
    uint32_t to;
};

struct packing {
    GArray *spacers; /* which the caller frees */
    bool downward;   /* or else the arrows point to the right */
};

struct packing packing_plan(const fold *folded);
