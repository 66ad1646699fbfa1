#include "client/cli/graph/model/model.h"

#include <stdlib.h>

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

static int compare_id_to_vertex(const void *id, const void *vertex)
{
    phl_id a = *(const phl_id *)id, b = ((const struct vertex *)vertex)->info->id;
    return (a > b) - (a < b);
}

uint32_t model_find(const model *graph, phl_id id)
{
    if (!graph->count)
        return NO_INDEX;
    const struct vertex *found =
        bsearch(&id, graph->vertices, graph->count, sizeof *found, compare_id_to_vertex);
    return found ? (uint32_t)(found - graph->vertices) : NO_INDEX;
}

void model_index_edges(model *graph)
{
    adjacency_build(&graph->in, graph->count, graph->edges, offsetof(struct edge, to));
    adjacency_build(&graph->out, graph->count, graph->edges, offsetof(struct edge, from));
}

void model_keep_only(model *graph, const uint8_t *kept)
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
    model_index_edges(graph);
}
