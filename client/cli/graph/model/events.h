/*
 * The events in the lives of a graph's vertices, in causal order. Jobs themselves cannot be
 * ordered: a parent begins before its children, ends after them, and may wait for some of them in
 * between.
 */
#pragma once

#include "client/cli/graph/model/model.h"

/* One event comes directly before another. */
struct arc {
    uint32_t from;
    uint32_t to;
    uint32_t edge; /* the graph's, or NO_INDEX between two events of one vertex */
};

typedef struct events {
    uint32_t count;
    uint32_t *first;     /* vertex v has the events first[v] to first[v + 1] - 1 */
    uint32_t *vertex_of; /* for each event */
    GArray *arcs;        /* of struct arc */
    struct adjacency in;
    uint32_t *order; /* each event comes after its causes, but for one in each cycle */
} events;

/*
 * Each vertex has two events, its beginning and its end. With `by_interval`, one that has intervals
 * has an event for each of those instead.
 */
events *events_new(const model *graph, bool by_interval);
void events_free(events *all);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(events, events_free)

/* The arc that is number `index` in the lists `in`. */
static inline const struct arc *events_arc_in(const events *all, uint32_t index)
{
    return &g_array_index(all->arcs, struct arc, all->in.edges[index]);
}

/* The latest moment at which a child can have been spawned, or 0 if that is unknown. */
uint64_t events_spawned_at(const struct vertex *child);
