#include "client/cli/graph/model/highlights.h"

#include "client/cli/info/lookup.h"

enum {
    SLOWEST_MAX = 10,
    ORIGIN_SAMPLES_MAX = 50,
    ERROR_ORIGINS_MAX = 1000, /* Graphviz takes seconds for these and their dependents */
};

static uint64_t time_at(const model *graph, uint32_t vertex, size_t offset)
{
    return G_STRUCT_MEMBER(uint64_t, &graph->vertices[vertex], offset);
}

/* `offset` is that of a time in struct vertex. */
static void mark_slowest(highlights *chosen, const model *graph, size_t offset, uint32_t most,
                         uint8_t reason)
{
    uint32_t slowest[SLOWEST_MAX + 1], count = 0;
    for (uint32_t v = 0; v < graph->count; v++) {
        uint64_t time = time_at(graph, v, offset);
        if (!time)
            continue;
        uint32_t place = count;
        for (; place > 0 && time_at(graph, slowest[place - 1], offset) < time; place--)
            slowest[place] = slowest[place - 1];
        slowest[place] = v;
        count = MIN(count + 1, most);
    }
    for (uint32_t i = 0; i < count; i++)
        chosen->reasons[slowest[i]] |= reason;
}

static void mark_path(highlights *chosen, const GArray *path)
{
    for (uint32_t i = 0, segment = 0; i < path->len; i++) {
        uint32_t v = g_array_index(path, uint32_t, i);
        chosen->reasons[v] |= HIGHLIGHT_PATH;
        if (i == 0 || i + 1 == path->len)
            chosen->reasons[v] |= HIGHLIGHT_PATH_SAMPLE;
        segment += (chosen->reasons[v] & (HIGHLIGHT_JOB | HIGHLIGHT_PATH_SAMPLE)) != 0;
        chosen->segment[v] = segment;
    }
}

static guint hash_origin(gconstpointer pointer)
{
    const phl_error *error = pointer;
    return lookup_hash(&error->origin) + g_direct_hash(error->message);
}

static gboolean equal_origins(gconstpointer a, gconstpointer b)
{
    return same_origin(a, b);
}

/* Returns how many have HIGHLIGHT_ORIGIN. An origin counts even if it has left the graph. */
static uint32_t mark_origins(highlights *chosen, const model *graph, int state, uint32_t most,
                             uint32_t samples)
{
    g_autoptr(GHashTable) origins = g_hash_table_new(hash_origin, equal_origins);
    g_autoptr(GHashTable) by_message = g_hash_table_new(NULL, NULL); /* the samples */
    for (uint32_t v = 0; v < graph->count; v++) {
        const phl_job_info *info = graph->vertices[v].info;
        if (!info->error || info->state != state)
            continue;
        if (g_hash_table_size(origins) <= most)
            g_hash_table_add(origins, (gpointer)info->error);
        if (g_hash_table_size(by_message) < samples &&
            !g_hash_table_contains(by_message, info->error->message))
            g_hash_table_insert(by_message, (gpointer)info->error->message, (gpointer)info->error);
    }
    bool all = g_hash_table_size(origins) <= most;
    for (uint32_t v = 0; v < graph->count; v++) {
        const phl_job_info *info = graph->vertices[v].info;
        if (!info->error || info->state != state)
            continue;
        if (all)
            chosen->reasons[v] |= HIGHLIGHT_ORIGIN;
        if (same_origin(g_hash_table_lookup(by_message, info->error->message), info->error))
            chosen->reasons[v] |= HIGHLIGHT_ORIGIN_SAMPLE;
    }
    return all ? g_hash_table_size(origins) : 0;
}

highlights *highlights_new(const model *graph, const paths *found, uint32_t max_nodes)
{
    highlights *chosen = g_new(highlights, 1);
    chosen->reasons = g_new0(uint8_t, graph->count + 1);
    chosen->segment = g_new0(uint32_t, graph->count + 1);
    for (uint32_t v = 0; v < graph->count; v++)
        if (graph->vertices[v].focus)
            chosen->reasons[v] |= HIGHLIGHT_JOB;
    uint32_t slowest = CLAMP(max_nodes / 30, 1, SLOWEST_MAX);
    mark_slowest(chosen, graph, offsetof(struct vertex, time), slowest, HIGHLIGHT_JOB);
    mark_slowest(chosen, graph, offsetof(struct vertex, critical_time), slowest,
                 HIGHLIGHT_PATH_SAMPLE);
    mark_path(chosen, found->critical);

    uint32_t samples = MIN(max_nodes / 6 + 1, ORIGIN_SAMPLES_MAX);
    chosen->origins =
        mark_origins(chosen, graph, PHL_ERROR, MAX(max_nodes, ERROR_ORIGINS_MAX), samples);
    /* A client that leaves cancels each of its jobs, and those are too many to be of interest. */
    mark_origins(chosen, graph, PHL_CANCELED, max_nodes / 6, samples / 5);
    return chosen;
}

void highlights_free(highlights *chosen)
{
    if (!chosen)
        return;
    g_free(chosen->reasons);
    g_free(chosen->segment);
    g_free(chosen);
}
