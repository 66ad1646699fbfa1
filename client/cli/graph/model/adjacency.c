#include "client/cli/graph/model/adjacency.h"

void adjacency_build(struct adjacency *adjacency, uint32_t vertex_count, GArray *edges,
                     size_t offset)
{
    adjacency_clear(adjacency);
    size_t size = g_array_get_element_size(edges);
    uint32_t *starts = adjacency->starts = g_new0(uint32_t, vertex_count + 1);
    adjacency->edges = g_new(uint32_t, edges->len);
    for (uint32_t i = 0; i < edges->len; i++)
        starts[G_STRUCT_MEMBER(uint32_t, edges->data + i * size, offset)]++;
    for (uint32_t vertex = 0; vertex < vertex_count; vertex++)
        starts[vertex + 1] += starts[vertex];
    for (uint32_t i = edges->len; i-- > 0;)
        adjacency->edges[--starts[G_STRUCT_MEMBER(uint32_t, edges->data + i * size, offset)]] = i;
}

void adjacency_clear(struct adjacency *adjacency)
{
    g_clear_pointer(&adjacency->starts, g_free);
    g_clear_pointer(&adjacency->edges, g_free);
}
