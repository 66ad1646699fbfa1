#include "daemon/store/layout.h"

#include "daemon/runtime/value/storage.h"
#include "daemon/store/arena.h"
#include "proto/shared_map.h"

#include <sys/param.h>

enum {
    UNBOUND_FACTOR = 3,
    LEAST_FACTOR = 2, /* where addresses are scarce */
    UNBOUND_LEAST = 32 << 20,
    NODE_LEAST = 8 << 20,
};

/* The most addresses for all nodes together. It is bounded since the daemon maps every store. */
#define NODES_MOST (SIZE_MAX >> 26) /* 256 GiB */

static size_t fit(size_t size)
{
    return store_arena_fit(size - size % HUGE_PAGE);
}

bool store_layout_plan(struct store_layout *layout, size_t capacity, unsigned node_count,
                       size_t most_span)
{
    size_t room = most_span - MIN(most_span, STORAGE_GUARD);
    size_t unbound = fit(MIN(MAX(UNBOUND_FACTOR * capacity, UNBOUND_LEAST), room - room / 8));
    size_t for_nodes = MIN(room - unbound, NODES_MOST);
    /* The full capacity takes up to a quarter more for its size class. */
    size_t each_node = capacity + capacity / (node_count > 1 ? 1 : 2);
    *layout = (struct store_layout){
        .capacity = MIN(capacity, unbound / LEAST_FACTOR),
        .unbound = unbound,
        .each_node = fit(MIN(MAX(each_node, NODE_LEAST), for_nodes / node_count)),
        .node_count = node_count,
    };
    return unbound > 0;
}

size_t store_layout_span(const struct store_layout *layout)
{
    return store_layout_range(layout, layout->node_count).end;
}

struct byte_range store_layout_range(const struct store_layout *layout, unsigned node)
{
    size_t end = STORAGE_GUARD + layout->unbound + node * layout->each_node;
    return (struct byte_range){end - (node ? layout->each_node : layout->unbound), end};
}
