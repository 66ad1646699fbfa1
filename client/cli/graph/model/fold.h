/*
 * Folds a model into the nodes and arrows that are drawn. In a large graph, one node stands for
 * many similar vertices.
 */
#pragma once

#include "client/cli/graph/model/paths.h"

enum {
    SAMPLE_MAX = 8, /* members that a node names */
    VALUES_MAX = 8, /* values that an arrow names */
};

struct node {
    uint32_t count;
    uint32_t sample[SAMPLE_MAX]; /* its first vertices */
    uint32_t timed;              /* members that are timed; the next four are their sums */
    uint64_t time;
    uint64_t critical_time;
    uint64_t run_time;
    uint64_t steps;
    uint64_t longest;   /* time of a member */
    const char *kernel; /* these two are NULL if its members differ in them */
    const char *label;
    bool critical;
    bool mixed_origins; /* its members' errors or cancels differ */
    char name[17];      /* the id, or "fold-N" */
};

struct arrow {
    uint32_t from;
    uint32_t to;
    uint64_t count;                 /* of edges */
    const char *values[VALUES_MAX]; /* the unused ones are NULL */
    uint8_t links;
    bool critical;
};

typedef struct fold {
    const model *graph;
    const paths *paths;
    uint32_t *node_of; /* for each vertex */
    GArray *nodes;     /* of struct node */
    GPtrArray *arrows; /* of struct arrow; at most one from a node to another */
    const char *rule;  /* what the members of a node share, in words; NULL if nothing is folded */
} fold;

/*
 * Folds as little as it takes to have at most `max_nodes`, and arrows that Graphviz lays out
 * quickly. It never folds different states together, nor anything if `max_nodes` is 0. The
 * highlights are the last to be folded, and many origins of errors raise the limit.
 */
fold *fold_new(const model *graph, const paths *found, uint32_t max_nodes);
void fold_free(fold *folded);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(fold, fold_free)

static inline const struct node *fold_node(const fold *folded, uint32_t index)
{
    return &g_array_index(folded->nodes, struct node, index);
}

/* All members of a node have the kind, state and phase of this one. */
static inline const struct vertex *fold_first(const fold *folded, const struct node *node)
{
    return &folded->graph->vertices[node->sample[0]];
}
