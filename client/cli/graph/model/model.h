/*
 * Jobs and their dependencies, one vertex for each outcome. Every algorithm on a model takes linear
 * time apart from sorting, never recurses, and allows for cycles.
 */
#pragma once

#include "client/cli/graph/model/adjacency.h"
#include "client/cli/graph/model/source.h"

#define NO_INDEX UINT32_MAX

/* What an edge means. Those between the same two nodes of a picture are one, with several bits. */
enum {
    LINK_AFTER = 1 << 0, /* `to` has `from` in its after list, or as a member */
    LINK_DATA = 1 << 1,  /* `from` comes before `to` in the queue of a value */
    LINK_WAITS = 1 << 2, /* `to` waits for `from` in some other way */
    LINK_CHILD = 1 << 3, /* `from` spawned `to`, and ends after it */
};

struct edge {
    uint32_t from;
    uint32_t to;
    const char *value; /* its name, or NULL */
    uint8_t link;
    bool critical;
};

/* Time that a job spent itself. It may begin with a sleep, or with a wait for a worker. */
struct interval {
    uint64_t begin;
    uint64_t step; /* when the step began that it ends with */
    uint64_t end;
};

struct vertex {
    const phl_job_info *info;
    struct timing timing;
    uint64_t until;          /* its end, or now, or 0 if that is unknown */
    uint64_t time;           /* the sum of its intervals */
    uint64_t critical_time;  /* the part of that which is on the critical path */
    uint32_t first_interval; /* in the graph's; see intervals_find() */
    uint32_t interval_count;
    uint32_t depth;
    bool timed;
    bool critical;
    bool focus;
    bool origin;          /* of an error or a cancel */
    bool follows_unknown; /* an outcome in its after list is gone, or has lost its members */
};

typedef struct model {
    const source *from;
    struct vertex *vertices; /* in the order of their ids */
    uint32_t count;
    GArray *edges;     /* of struct edge */
    GArray *intervals; /* of struct interval */
    struct adjacency in;
    struct adjacency out;
} model;

/*
 * Makes a model with a vertex for each outcome and no edges. It sorts the source, which has to
 * outlive the model.
 */
model *model_new(source *from);
void model_free(model *graph);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(model, model_free)

/* Returns the index of the vertex with that id, or NO_INDEX. */
uint32_t model_find(const model *graph, phl_id id);

/* Rebuilds the lists `in` and `out` after a change to the edges. */
void model_index_edges(model *graph);

/* Removes each vertex whose element of `kept` is 0, with its edges. The others get new indexes. */
void model_keep_only(model *graph, const uint8_t *kept);

static inline struct edge *model_edge(const model *graph, uint32_t index)
{
    return &g_array_index(graph->edges, struct edge, index);
}

static inline struct interval *model_intervals(const model *graph, const struct vertex *vertex)
{
    return &g_array_index(graph->intervals, struct interval, vertex->first_interval);
}

/*
 * Whether it is a buffer that a client holds. Its outcome is done, but it is drawn like a running
 * job.
 */
static inline bool is_held(const phl_job_info *info)
{
    return info->kind == PHL_KIND_BUFFER && info->ticket_count &&
           info->tickets[0]->stand == PHL_GRANTED;
}

static inline bool is_job(const struct vertex *vertex)
{
    return vertex->info->kind == PHL_KIND_JOB;
}
