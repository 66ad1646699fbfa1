/*
 * How a store's addresses are divided: the guard, those of values that are bound to no NUMA node,
 * and those of each node. They are several times the capacity, which leaves room for fragmentation.
 */
#pragma once

#include "daemon/store/pages.h"

struct store_layout {
    size_t capacity;
    size_t unbound, each_node; /* as from store_arena_fit() */
    unsigned node_count;
};

/* With at most `most_span` addresses, and so perhaps less than that capacity. False if none fits.
 */
bool store_layout_plan(struct store_layout *layout, size_t capacity, unsigned node_count,
                       size_t most_span);

size_t store_layout_span(const struct store_layout *layout);

/* `node` is as in a value. */
struct byte_range store_layout_range(const struct store_layout *layout, unsigned node);
