#include "client/cli/graph/render/caption.h"

#include "client/cli/info/names.h"
#include "client/cli/output/text.h"

#include <inttypes.h>

char *caption_number(uint64_t number)
{
    GString *digits = g_string_new(NULL);
    g_string_printf(digits, "%" PRIu64, number);
    for (gssize at = (gssize)digits->len - 3; at > 0; at -= 3)
        g_string_insert_c(digits, at, ',');
    return g_string_free(digits, FALSE);
}

static char *jobs_in_words(uint64_t count)
{
    g_autofree char *number = caption_number(count);
    return g_strconcat(number, count == 1 ? " job" : " jobs", NULL);
}

char *caption_summary(const fold *folded)
{
    uint64_t counts[PHL_CANCELED + 1] = {0};
    for (uint32_t i = 0; i < folded->nodes->len; i++) {
        const struct node *node = fold_node(folded, i);
        const struct vertex *first = fold_first(folded, node);
        if (is_job(first) && (size_t)first->info->state < G_N_ELEMENTS(counts))
            counts[first->info->state] += node->count;
    }
    g_autofree char *jobs = jobs_in_words(folded->paths->jobs);
    GString *sentence = g_string_new(jobs);
    const char *separator = ": ";
    for (int state = 0; state < (int)G_N_ELEMENTS(counts); state++) {
        if (!counts[state])
            continue;
        g_autofree char *number = caption_number(counts[state]);
        g_string_append_printf(sentence, "%s%s %s", separator, number,
                               state == PHL_ERROR ? "failed" : name_of_state(state));
        separator = ", ";
    }
    return g_string_free(g_string_append_c(sentence, '.'), FALSE);
}

char *caption_critical_path(const fold *folded)
{
    const paths *found = folded->paths;
    g_autofree char *jobs = jobs_in_words(found->critical_jobs);
    g_autofree char *time = text_duration(found->critical_time);
    g_autofree char *untimed = jobs_in_words(found->untimed_jobs);
    if (!found->jobs)
        return g_strdup("There is no critical path.");
    if (!found->by_time)
        return g_strdup_printf(
            "The critical path has %s. It counts jobs instead of time, as %s.", jobs,
            found->untimed_jobs > found->jobs / 2 ? "most are not timed" : "no timed job has run");
    if (found->untimed_jobs)
        return g_strdup_printf("The critical path has %s and takes %s. Not timed: %s.", jobs, time,
                               untimed);
    return g_strdup_printf("The critical path has %s and takes %s.", jobs, time);
}

static bool has_cut_links(const model *graph)
{
    for (uint32_t i = 0; i < graph->count; i++)
        if (graph->vertices[i].info->links_cut)
            return true;
    return false;
}

/* What folding would have left alone, if there had been room. */
static void add_folded_highlights(GPtrArray *warnings, const fold *folded)
{
    uint64_t on_path = 0, mixed = 0;
    for (uint32_t i = 0; i < folded->graph->count; i++) {
        const struct vertex *vertex = &folded->graph->vertices[i];
        const struct node *node = fold_node(folded, folded->node_of[i]);
        on_path += is_job(vertex) && vertex->critical && node->count > 1;
        mixed += is_job(vertex) && vertex->info->state == PHL_ERROR && node->mixed_origins;
    }
    g_autofree char *path_jobs = jobs_in_words(on_path);
    g_autofree char *failed_jobs = jobs_in_words(mixed);
    if (on_path)
        g_ptr_array_add(warnings,
                        g_strdup_printf("The critical path is too long to draw in full, so "
                                        "folded nodes hold %s of it.",
                                        path_jobs));
    if (mixed)
        g_ptr_array_add(warnings, g_strdup_printf("The errors have too many origins to draw, so %s "
                                                  "share nodes with failures of other origins.",
                                                  failed_jobs));
}

/* A listing has gaps by its nature, but a recording is taken to be whole. */
static void add_gaps(GPtrArray *warnings, const model *graph)
{
    uint64_t cut_off = 0, running = 0;
    for (uint32_t i = 0; graph->from->recorded_steps && i < graph->count; i++) {
        const struct vertex *vertex = &graph->vertices[i];
        cut_off += is_job(vertex) && vertex->follows_unknown;
        running += !vertex->timed && vertex->info->phase == PHL_RUNNING;
    }
    g_autofree char *cut_off_jobs = jobs_in_words(cut_off);
    g_autofree char *running_jobs = jobs_in_words(running);
    if (cut_off)
        g_ptr_array_add(warnings,
                        g_strdup_printf("%s came after something that the recording lacks, "
                                        "such as an external outcome, so the "
                                        "critical path may be too short.",
                                        cut_off_jobs));
    if (running)
        g_ptr_array_add(warnings,
                        g_strdup_printf("The recording ended in the middle of a step of %s, "
                                        "whose time is missing.",
                                        running_jobs));
}

char **caption_warnings(const fold *folded)
{
    GPtrArray *warnings = g_ptr_array_new();
    g_autofree char *jobs = jobs_in_words(folded->paths->jobs);
    g_autofree char *nodes = caption_number(folded->nodes->len);
    g_autofree char *lost = caption_number(folded->graph->from->lost);
    if (folded->rule)
        g_ptr_array_add(warnings, g_strdup_printf("Folded %s into %s node%s by %s. "
                                                  "See --focus and --max-nodes for more.",
                                                  jobs, nodes, folded->nodes->len == 1 ? "" : "s",
                                                  folded->rule));
    add_folded_highlights(warnings, folded);
    if (folded->graph->from->lost)
        g_ptr_array_add(warnings, g_strdup_printf("The recording lost %s steps and jobs, so some "
                                                  "nodes, edges and times are missing.",
                                                  lost));
    add_gaps(warnings, folded->graph);
    if (has_cut_links(folded->graph))
        g_ptr_array_add(warnings, g_strdup("A node has more links than the daemon lists, "
                                           "so some edges are missing."));
    if (folded->paths->cyclic)
        g_ptr_array_add(warnings, g_strdup("The edges form a cycle, which may be a deadlock. "
                                           "'phalanstery why' tells."));
    g_ptr_array_add(warnings, NULL);
    return (char **)g_ptr_array_free(warnings, FALSE);
}
