/*
 * How a store's addresses are divided. STORAGE_GUARD comes first, then the range for values that
 * are bound to no NUMA node, and then a range for each node. Together they are several times the
 * capacity, which leaves room for fragmentation.
 */
#pragma once

#include "daemon/store/pages.h"

struct store_layout {
    size_t capacity;
    size_t unbound, each_node; /* as from store_arena_fit() */
    unsigned node_count;
};

/*
 * Plans a layout with at most `most_span` addresses, which may lower the capacity. Returns false if
 * none fits.
 */
bool store_layout_plan(struct store_layout *layout, size_t capacity, unsigned node_count,
                       size_t most_span);

size_t store_layout_span(const struct store_layout *layout);

/* The addresses for `node`, which is the index of a NUMA node plus one, or 0 for unbound values. */
struct byte_range store_layout_range(const struct store_layout *layout, unsigned node);
