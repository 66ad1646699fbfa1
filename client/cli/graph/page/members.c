#include "client/cli/graph/page/members.h"

#include "client/cli/graph/render/palette.h"
#include "client/cli/output/output-file.h"
#include "client/cli/output/output.h"

/* Each text is written once, and has its index in all other places. */
struct texts {
    GHashTable *indexes; /* by address */
    GPtrArray *all;
};

static guint index_of(struct texts *texts, const char *text)
{
    if (!text || !*text)
        return 0;
    guint index = GPOINTER_TO_UINT(g_hash_table_lookup(texts->indexes, text));
    if (!index) {
        index = texts->all->len;
        g_hash_table_insert(texts->indexes, (gpointer)text, GUINT_TO_POINTER(index));
        g_ptr_array_add(texts->all, (gpointer)text);
    }
    return index;
}

static void write_values(FILE *stream, const model *graph, const phl_job_info *info,
                         struct texts *texts)
{
    const char *separator = ",\"v\":[";
    for (size_t i = 0; i < info->ticket_count; i++) {
        const char *name = source_queue_name(graph->from, info->tickets[i]->queue);
        if (!name)
            continue;
        fprintf(stream, "%s%s%u", separator, info->tickets[i]->writes ? "-" : "",
                index_of(texts, name));
        separator = ",";
    }
    if (!separator[1])
        putc(']', stream);
}

/* Building an object for each of millions of jobs would take too long. */
static void write_vertex(FILE *stream, const fold *folded, const struct palette *palette,
                         uint32_t index, struct texts *texts)
{
    const struct vertex *vertex = &folded->graph->vertices[index];
    const phl_job_info *info = vertex->info;
    fprintf(stream, "%s{\"i\":\"" ID_FORMAT "\",\"n\":%" PRIu32 ",\"k\":%u", index ? ",\n" : "",
            info->id, folded->node_of[index], index_of(texts, info->kernel));
    int colour = palette_choose_time(palette, vertex->timed, vertex->time);
    if (colour != palette_choose(palette, folded, fold_node(folded, folded->node_of[index])))
        fprintf(stream, ",\"p\":%d", colour);
    if (*info->label)
        fprintf(stream, ",\"l\":%u", index_of(texts, info->label));
    if (vertex->timed)
        fprintf(stream, ",\"t\":[%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 "]", vertex->time,
                vertex->timing.run_time, vertex->timing.steps, vertex->critical_time);
    if (info->error)
        fprintf(stream, ",\"e\":[\"" ID_FORMAT "\",%u,%u]", info->error->origin,
                index_of(texts, info->error->kernel), index_of(texts, info->error->message));
    write_values(stream, folded->graph, info, texts);
    putc('}', stream);
}

void members_write(FILE *stream, const fold *folded)
{
    const model *graph = folded->graph;
    struct texts texts = {g_hash_table_new(NULL, NULL), g_ptr_array_new()};
    g_ptr_array_add(texts.all, "");
    struct palette palette;
    palette_init(&palette, SCHEME_TIME, folded);
    fputs("{\"jobs\": [", stream);
    for (uint32_t i = 0; i < graph->count; i++)
        write_vertex(stream, folded, &palette, i, &texts);
    fputs("],\n\"links\": [", stream);
    for (uint32_t i = 0; i < graph->edges->len; i++) {
        const struct edge *edge = model_edge(graph, i);
        fprintf(stream, "%s%" PRIu32 ",%" PRIu32 ",%u,%u", i ? ",\n" : "", edge->from, edge->to,
                edge->link, index_of(&texts, edge->value));
    }
    fputs("],\n\"critical\": [", stream);
    for (guint i = 0; i < folded->paths->critical->len; i++)
        fprintf(stream, "%s%" PRIu32, i ? "," : "",
                g_array_index(folded->paths->critical, uint32_t, i));
    fputs("],\n\"texts\": [", stream);
    for (guint i = 0; i < texts.all->len; i++) {
        fputs(i ? ",\n" : "", stream);
        output_file_json(stream, output_text(g_ptr_array_index(texts.all, i)));
    }
    fputs("]}", stream);
    g_hash_table_unref(texts.indexes);
    g_ptr_array_unref(texts.all);
}
