#include "client/cli/graph/render/json.h"

#include "client/cli/graph/render/caption.h"
#include "client/cli/info/job-json.h"
#include "client/cli/info/names.h"
#include "client/cli/output/output-file.h"
#include "client/cli/output/output.h"

static json_t *text_or_null(const char *text)
{
    return text ? output_text(text) : json_null();
}

static json_t *if_timed(const struct node *node, uint64_t number)
{
    return node->timed ? output_number(number) : json_null();
}

static json_t *name_of_vertex(const fold *folded, uint32_t vertex)
{
    if (vertex == NO_INDEX)
        return json_null();
    return json_string(fold_node(folded, folded->node_of[vertex])->name);
}

static json_t *node_json(const fold *folded, const struct node *node)
{
    const struct vertex *first = fold_first(folded, node);
    const phl_job_info *info = first->info;
    uint32_t origin = info->error ? model_find(folded->graph, info->error->origin) : NO_INDEX;
    bool on_path = node->critical && folded->paths->by_time;
    json_t *ids = json_array();
    for (uint32_t i = 0; i < MIN(node->count, SAMPLE_MAX); i++)
        json_array_append_new(ids, output_id(folded->graph->vertices[node->sample[i]].info->id));
    /* clang-format off */
    return json_pack("{ss so so ss ss ss so so so so so so so sb so so sb so}",
                     "name", node->name,
                     "count", output_number(node->count),
                     "ids", ids,
                     "kind", name_of_kind(info->kind),
                     "state", name_of_state(info->state),
                     "phase", name_of_phase(info->phase),
                     "kernel", text_or_null(node->kernel),
                     "label", text_or_null(node->label),
                     "timed", output_number(node->timed),
                     "time_ns", if_timed(node, node->time),
                     "longest_ns", if_timed(node, node->longest),
                     "run_time_ns", if_timed(node, node->run_time),
                     "steps", if_timed(node, node->steps),
                     "critical", node->critical,
                     "critical_ns", on_path ? output_number(node->critical_time) : json_null(),
                     "origin", name_of_vertex(folded, origin),
                     "mixed_origins", node->mixed_origins,
                     "first", job_json(info));
    /* clang-format on */
}

static json_t *arrow_json(const fold *folded, const struct arrow *arrow)
{
    static const char *const link_names[] = {"after", "data", "waits", "child"};
    json_t *kinds = json_array(), *values = json_array();
    for (size_t i = 0; i < G_N_ELEMENTS(link_names); i++)
        if (arrow->links & 1 << i)
            json_array_append_new(kinds, json_string(link_names[i]));
    for (size_t i = 0; i < VALUES_MAX && arrow->values[i]; i++)
        json_array_append_new(values, output_text(arrow->values[i]));
    /* clang-format off */
    return json_pack("{ss ss so so so sb}",
                     "from", fold_node(folded, arrow->from)->name,
                     "to", fold_node(folded, arrow->to)->name,
                     "kinds", kinds,
                     "values", values,
                     "count", output_number(arrow->count),
                     "critical", arrow->critical);
    /* clang-format on */
}

static json_t *critical_json(const fold *folded)
{
    const paths *found = folded->paths;
    bool *listed = g_new0(bool, folded->nodes->len + 1);
    json_t *names = json_array();
    for (guint i = 0; i < found->critical->len; i++) {
        uint32_t vertex = g_array_index(found->critical, uint32_t, i);
        if (!listed[folded->node_of[vertex]])
            json_array_append_new(names, name_of_vertex(folded, vertex));
        listed[folded->node_of[vertex]] = true;
    }
    g_free(listed);
    /* clang-format off */
    return json_pack("{ss so so so}",
                     "measure", found->by_time ? "time" : "jobs",
                     "jobs", output_number(found->critical_jobs),
                     "time_ns", found->by_time ? output_number(found->critical_time) : json_null(),
                     "nodes", names);
    /* clang-format on */
}

static json_t *warnings_json(const fold *folded)
{
    g_auto(GStrv) warnings = caption_warnings(folded);
    json_t *array = json_array();
    for (char **warning = warnings; *warning; warning++)
        json_array_append_new(array, json_string(*warning));
    return array;
}

static void write_member(FILE *stream, const char *key, json_t *value)
{
    fprintf(stream, "  \"%s\": ", key);
    output_file_json(stream, value);
    fputs(",\n", stream);
}

static void write_element(FILE *stream, uint32_t index, json_t *value)
{
    fputs(index ? ",\n    " : "\n    ", stream);
    output_file_json(stream, value);
}

void graph_json_write(FILE *stream, const fold *folded)
{
    const source *from = folded->graph->from;
    fputs("{\n", stream);
    write_member(stream, "source", json_string(from->recorded_steps ? "recording" : "listing"));
    write_member(stream, "taken_at", output_time(from->taken_at));
    write_member(stream, "jobs", output_number(folded->paths->jobs));
    write_member(stream, "folded", json_boolean(folded->rule));
    write_member(stream, "lost", output_number(from->lost));
    write_member(stream, "cyclic", json_boolean(folded->paths->cyclic));
    write_member(stream, "warnings", warnings_json(folded));
    write_member(stream, "critical_path", critical_json(folded));
    fputs("  \"nodes\": [", stream);
    for (uint32_t i = 0; i < folded->nodes->len; i++)
        write_element(stream, i, node_json(folded, fold_node(folded, i)));
    fputs("\n  ],\n  \"edges\": [", stream);
    for (uint32_t i = 0; i < folded->arrows->len; i++)
        write_element(stream, i, arrow_json(folded, g_ptr_array_index(folded->arrows, i)));
    fputs("\n  ]\n}\n", stream);
}
