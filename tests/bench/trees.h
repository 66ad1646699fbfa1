/*
 * The trees of `queens` and `tree`, which have a job for each node. A node's result is a term of
 * its own plus the results of its children.
 */
#ifndef BENCH_TREES_H
#define BENCH_TREES_H

#include "tests/bench/arithmetic.h"

enum {
    MAX_CHILDREN = 16,
    QUEENS_MAX_N = MAX_CHILDREN,
};

/* A board whose first rows have their queens. Each mask has a bit for each square of the next. */
struct board {
    uint32_t free_columns;
    uint32_t attacked_from_left;
    uint32_t attacked_from_right;
};

struct subtree {
    uint64_t size; /* in nodes */
    uint64_t seed;
    uint64_t grain;
};

union node {
    struct board board;
    struct subtree subtree;
};

/* Does the work of one node: writes its children and its term, and returns how many children. */
typedef unsigned node_expander(const union node *node, union node *children, uint64_t *term);

static inline union node queens_root(uint64_t n)
{
    union node root = {{(UINT32_C(1) << n) - 1, 0, 0}};
    return root;
}

/* The root's result is the number of solutions. */
static inline unsigned queens_expand(const union node *node, union node *children, uint64_t *term)
{
    const struct board *board = &node->board;
    uint32_t safe = board->free_columns & ~(board->attacked_from_left | board->attacked_from_right);
    unsigned count = 0;
    for (; safe; safe &= safe - 1) {
        uint32_t queen = safe & -safe;
        struct board *child = &children[count++].board;
        child->free_columns = board->free_columns & ~queen;
        child->attacked_from_left = (board->attacked_from_left | queen) << 1;
        child->attacked_from_right = (board->attacked_from_right | queen) >> 1;
    }
    *term = board->free_columns == 0;
    return count;
}

static inline uint64_t queens_below(const union node *node) /* NOLINT(misc-no-recursion) */
{
    union node children[MAX_CHILDREN];
    uint64_t term = 0;
    unsigned count = queens_expand(node, children, &term);
    uint64_t nodes = count;
    for (unsigned i = 0; i < count; i++)
        nodes += queens_below(&children[i]);
    return nodes;
}

static inline uint64_t queens_jobs(uint64_t n)
{
    union node root = queens_root(n);
    return 1 + queens_below(&root);
}

static inline union node unbalanced_root(uint64_t n, uint64_t grain)
{
    union node root;
    root.subtree.size = n;
    root.subtree.seed = 0;
    root.subtree.grain = grain;
    return root;
}

/* Each child in turn gets a random share of the nodes that are left. */
static inline unsigned unbalanced_expand(const union node *node, union node *children,
                                         uint64_t *term)
{
    const struct subtree *tree = &node->subtree;
    unsigned count = 0;
    for (uint64_t left = tree->size - 1; left > 0;) {
        struct subtree *child = &children[count++].subtree;
        child->seed = scramble(tree->seed + count);
        child->size = count == MAX_CHILDREN ? left : 1 + child->seed % left;
        child->grain = tree->grain;
        left -= child->size;
    }
    *term = churn(tree->seed, tree->grain);
    return count;
}

#endif
