#include "client/cli/graph/model/build.h"

#include "client/cli/graph/model/links.h"

/* Ways in which a search has reached a vertex. */
enum {
    UPSTREAM = 1 << 0,   /* the focus needs it to have ended */
    ENCLOSING = 1 << 1,  /* the focus needs it to have begun */
    DOWNSTREAM = 1 << 2, /* it needs the focus */
    CONNECTED = 1 << 3,
};

struct visit {
    uint32_t vertex;
    uint8_t way;
};

struct search {
    uint8_t *ways; /* for each vertex */
    GArray *queue; /* of struct visit */
};

static struct search search_begin(const model *graph)
{
    return (struct search){g_new0(uint8_t, graph->count + 1),
                           g_array_new(FALSE, FALSE, sizeof(struct visit))};
}

static void search_reach(struct search *search, uint32_t vertex, uint8_t way)
{
    if (search->ways[vertex] & way)
        return;
    search->ways[vertex] |= way;
    struct visit visit = {vertex, way};
    g_array_append_val(search->queue, visit);
}

static void search_expand(struct search *search, const model *graph, struct visit visit)
{
    uint32_t v = visit.vertex;
    for (uint32_t i = graph->in.starts[v]; i < graph->in.starts[v + 1]; i++) {
        const struct edge *edge = model_edge(graph, graph->in.edges[i]);
        if (visit.way == CONNECTED)
            search_reach(search, edge->from, CONNECTED);
        else if (visit.way != DOWNSTREAM)
            search_reach(search, edge->from, edge->link == LINK_CHILD ? ENCLOSING : UPSTREAM);
    }
    for (uint32_t i = graph->out.starts[v]; i < graph->out.starts[v + 1]; i++) {
        const struct edge *edge = model_edge(graph, graph->out.edges[i]);
        if (visit.way & (CONNECTED | DOWNSTREAM) ||
            (visit.way == UPSTREAM && edge->link == LINK_CHILD))
            search_reach(search, edge->to, visit.way);
    }
}

/* Drops the vertices that the search does not reach. */
static void search_finish(struct search *search, model *graph)
{
    for (guint i = 0; i < search->queue->len; i++)
        search_expand(search, graph, g_array_index(search->queue, struct visit, i));
    model_keep_only(graph, search->ways);
    g_array_unref(search->queue);
    g_free(search->ways);
}

model *model_build(source *from)
{
    model *graph = model_new(from);
    links_find(graph);
    model_index_edges(graph);

    struct search search = search_begin(graph);
    for (uint32_t i = 0; i < graph->count; i++)
        if (is_job(&graph->vertices[i]))
            search_reach(&search, i, CONNECTED);
    search_finish(&search, graph);
    return graph;
}

void model_narrow(model *graph)
{
    struct search search = search_begin(graph);
    for (uint32_t i = 0; i < graph->count; i++) {
        if (!graph->vertices[i].focus)
            continue;
        search_reach(&search, i, UPSTREAM);
        search_reach(&search, i, DOWNSTREAM);
    }
    search_finish(&search, graph);
}
