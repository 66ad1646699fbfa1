/*
 * graph: fetches the jobs from the daemon, builds a model of them (model/), folds it, and writes it
 * as DOT or JSON (render/) or as a page (page/).
 */
#include "client/cli/command/command.h"
#include "client/cli/command/parse.h"
#include "client/cli/graph/fetch.h"
#include "client/cli/graph/model/build.h"
#include "client/cli/graph/model/intervals.h"
#include "client/cli/graph/page/page.h"
#include "client/cli/graph/render/caption.h"
#include "client/cli/graph/render/dot.h"
#include "client/cli/graph/render/json.h"
#include "client/cli/output/output.h"
#include "client/cli/output/report.h"

#include <string.h>

#define SCHEMES "state|time"

static const char *html, *output, *colour, *focus, *max_nodes, *record, *seconds;

static const struct flag flags[] = {
    {"html", NULL, "write an interactive page, which needs Graphviz", &html},
    {"output", "FILE", "write to FILE", &output},
    {"color-by", SCHEMES, "colour the jobs by their state, or by the time they spent", &colour},
    {"focus", "ID,...", "show only these and what comes before or after them", &focus},
    {"max-nodes", "N", "fold a graph with more than N nodes (default 300; 0: never)", &max_nodes},
    {"record", NULL, "record all jobs until Ctrl-C", &record},
    {"for", "SECONDS", "record all jobs for this long", &seconds},
    {0},
};

static struct recording recording;
static int scheme = SCHEME_STATE;
static uint64_t node_budget = 300;

/* Checks the ids of --focus, and marks them in the graph unless that is NULL. */
static int mark_focus(model *graph)
{
    g_auto(GStrv) words = g_strsplit(*focus ? focus : ",", ",", -1);
    for (char **word = words; *word; word++) {
        phl_id id;
        int code = parse_id(g_strstrip(*word), &id);
        if (code)
            return code;
        if (!graph)
            continue;
        uint32_t vertex = model_find(graph, id);
        if (vertex == NO_INDEX)
            return report(CODE_NOT_FOUND, "the graph has no job " ID_FORMAT, id);
        graph->vertices[vertex].focus = true;
    }
    return CODE_SUCCESS;
}

static bool looks_like_id(const char *word)
{
    return strlen(word) == 16 && strspn(word, "0123456789abcdef") == 16;
}

static int check(char **operands)
{
    if (html && common.json)
        return report(CODE_USAGE, "--html and --json exclude each other");
    if (*operands && looks_like_id(*operands))
        return report(CODE_USAGE, "to graph one job, say --focus %s", *operands);
    int code = recording_parse(&recording, seconds, operands);
    if (!code && colour)
        code = parse_choice("--color-by", colour, SCHEMES, &scheme);
    if (!code && max_nodes)
        code = parse_count("--max-nodes", max_nodes, 0, UINT32_MAX, &node_budget);
    if (!code && focus)
        code = mark_focus(NULL);
    return !code && html ? page_check() : code;
}

static int write_graph(struct output_file *file, const fold *folded)
{
    g_auto(GStrv) warnings = caption_warnings(folded);
    for (char **warning = warnings; *warning; warning++)
        report(CODE_SUCCESS, "%s", *warning);
    if (html)
        return page_write(file, folded, (enum scheme)scheme);
    if (common.json)
        graph_json_write(output_file_begin(file), folded);
    else
        dot_write(output_file_begin(file), folded, (enum scheme)scheme, true);
    return CODE_SUCCESS;
}

static int draw(struct output_file *file, source *from)
{
    g_autoptr(model) graph = model_build(from);
    intervals_find(graph);
    if (focus) {
        int code = mark_focus(graph);
        if (code)
            return code;
        model_narrow(graph);
    }
    g_autoptr(paths) found = paths_new(graph);
    g_autoptr(fold) folded = fold_new(graph, found, (uint32_t)node_budget);
    return write_graph(file, folded);
}

static int draw_listing(phl_connection *connection, struct output_file *file)
{
    g_autoptr(source) from = source_new();
    int code = fetch_listing(from, connection);
    return code ? code : draw(file, from);
}

/* If the daemon dies, the jobs that ended before it are worth seeing. */
static int draw_recording(phl_connection *connection, struct output_file *file)
{
    g_autoptr(source) from = source_new();
    recording.flags = PHL_TRACE_JOBS;
    recording.owns_stdout = !file->path;
    int code = fetch_recording(from, connection, &recording);
    if (code && !from->outcomes->infos->len)
        return code;
    int drawn = draw(file, from);
    return code ? code : drawn;
}

static int graph(phl_connection *connection, char **operands)
{
    struct output_file file;
    int code = output_file_open(&file, output);
    if (code)
        return code;
    code = record || seconds || *operands ? draw_recording(connection, &file)
                                          : draw_listing(connection, &file);
    return recording_finish(&recording, output_file_close(&file, code));
}

const struct command graph_command = {
    .name = "graph",
    .summary = "Draw jobs and their dependencies",
    .details = "Writes DOT for Graphviz, unless --html or --json is given. It shows the jobs that\n"
               "the daemon knows now. With a COMMAND, --for or --record it shows every job that\n"
               "runs meanwhile, with its time. See phalanstery-graph(1).\n\n"
               "Examples:\n"
               "  phalanstery graph | dot -Tpdf > now.pdf\n"
               "  phalanstery graph --html -o stuck.html --focus $id\n"
               "  phalanstery graph --html -o run.html --color-by time -- ./my-program\n",
    .flags = flags,
    .letters = "o:",
    .operands = "-- [COMMAND...]",
    .wraps_program = true,
    .check = check,
    .run_connected = graph,
};
