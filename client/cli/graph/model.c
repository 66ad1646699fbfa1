#include "client/cli/graph/model.h"

#include "client/cli/graph/links.h"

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
    GArray *due;   /* of struct visit */
};

static void index_edges(model *graph)
{
    adjacency_build(&graph->in, graph->count, graph->edges, offsetof(struct edge, to));
    adjacency_build(&graph->out, graph->count, graph->edges, offsetof(struct edge, from));
}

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
    g_array_append_val(search->due, visit);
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

static void keep_only(model *graph, const uint8_t *kept)
{
    uint32_t *moved = g_new0(uint32_t, graph->count + 1);
    uint32_t count = 0, edge_count = 0;
    for (uint32_t vertex = 0; vertex < graph->count; vertex++) {
        moved[vertex] = kept[vertex] ? count : NO_INDEX;
        if (kept[vertex])
            graph->vertices[count++] = graph->vertices[vertex];
    }
    for (uint32_t i = 0; i < graph->edges->len; i++) {
        struct edge edge = *model_edge(graph, i);
        edge.from = moved[edge.from];
        edge.to = moved[edge.to];
        if (edge.from != NO_INDEX && edge.to != NO_INDEX)
            *model_edge(graph, edge_count++) = edge;
    }
    graph->count = count;
    g_array_set_size(graph->edges, edge_count);
    g_free(moved);
    index_edges(graph);
}

/* Drops the vertices that the search does not reach. */
static void search_finish(struct search *search, model *graph)
{
    for (guint i = 0; i < search->due->len; i++)
        search_expand(search, graph, g_array_index(search->due, struct visit, i));
    keep_only(graph, search->ways);
    g_array_unref(search->due);
    g_free(search->ways);
}

model *model_new(source *from)
{
    snapshot_sort_by_id(from->outcomes);
    model *graph = g_new0(model, 1);
    graph->from = from;
    graph->count = from->outcomes->infos->len;
    graph->vertices = g_new0(struct vertex, graph->count);
    graph->edges = g_array_new(FALSE, FALSE, sizeof(struct edge));
    graph->intervals = g_array_new(FALSE, FALSE, sizeof(struct interval));
    for (uint32_t i = 0; i < graph->count; i++) {
        struct vertex *vertex = &graph->vertices[i];
        const phl_job_info *info = vertex->info = snapshot_at(from->outcomes, i);
        vertex->timed = source_timing(from, info, &vertex->timing);
        vertex->origin = info->error && info->error->origin == info->id;
    }
    links_find(graph);
    index_edges(graph);

    struct search search = search_begin(graph);
    for (uint32_t i = 0; i < graph->count; i++)
        if (is_job(&graph->vertices[i]))
            search_reach(&search, i, CONNECTED);
    search_finish(&search, graph);
    return graph;
}

void model_free(model *graph)
{
    if (!graph)
        return;
    adjacency_clear(&graph->in);
    adjacency_clear(&graph->out);
    g_array_unref(graph->edges);
    g_array_unref(graph->intervals);
    g_free(graph->vertices);
    g_free(graph);
}

uint32_t model_find(const model *graph, phl_id id)
{
    uint32_t low = 0, high = graph->count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        phl_id found = graph->vertices[middle].info->id;
        if (found == id)
            return middle;
        if (found < id)
            low = middle + 1;
        else
            high = middle;
    }
    return NO_INDEX;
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
