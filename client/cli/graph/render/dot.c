#include "client/cli/graph/render/dot.h"

#include "client/cli/graph/render/caption.h"
#include "client/cli/graph/render/packing.h"
#include "client/cli/info/names.h"
#include "client/cli/output/text.h"

#include <inttypes.h>

#define INK "#1c2430"
#define FAINT_INK "#404b5c"
#define PLAIN_LINE "#7b8798"
#define DATA_LINE "#2f74b5"

enum {
    TEXT_MAX = 32,          /* characters of a label or a name in the picture */
    NAMED_ARROWS_MAX = 100, /* a name on an arrow costs as much to lay out as a node */
    FULL_EFFORT_ARROWS = 150,
};

static bool is_printable(gunichar character)
{
    return g_unichar_validate(character) && g_unichar_isprint(character) &&
           g_unichar_type(character) != G_UNICODE_LINE_SEPARATOR &&
           g_unichar_type(character) != G_UNICODE_PARAGRAPH_SEPARATOR;
}

/*
 * For an HTML-like label, where Graphviz expands both entities and escapes such as \N. Unlike
 * text_safe(), this does not go by the locale: the file is UTF-8 wherever it was written.
 */
static void write_text(FILE *stream, const char *text, size_t limit)
{
    for (size_t length = 0; *text; length++) {
        gunichar character = g_utf8_get_char_validated(text, -1);
        if (length >= limit) {
            fputs("…", stream);
            break;
        }
        if (!is_printable(character)) {
            fprintf(stream, "\\\\x%02x", (unsigned char)*text++);
            length += 3;
            continue;
        }
        const char *next = g_utf8_next_char(text);
        if (character == '\\')
            fputs("\\\\", stream);
        else if (character == '&' || character == '<' || character == '>' || character == '"' ||
                 character == ']') /* XML forbids "]]>" */
            fprintf(stream, "&#%u;", character);
        else
            fwrite(text, 1, (size_t)(next - text), stream);
        text = next;
    }
}

static void begin_small_line(FILE *stream, int size)
{
    fprintf(stream, "<BR/><FONT POINT-SIZE=\"%d\" COLOR=\"" FAINT_INK "\">", size);
}

static void write_title(FILE *stream, const struct node *node, const struct vertex *first)
{
    const char *what = !is_job(first)                  ? name_of_kind(first->info->kind)
                       : node->kernel && *node->kernel ? node->kernel
                                                       : "job";
    bool labelled = node->label && *node->label;
    g_autofree char *count = caption_number(node->count);
    fputs("<B>", stream);
    if (node->count > 1)
        fprintf(stream, "%s × ", count);
    write_text(stream, labelled ? node->label : what, TEXT_MAX);
    fputs("</B>", stream);
    if (labelled) {
        begin_small_line(stream, 10);
        write_text(stream, what, TEXT_MAX);
        fputs("</FONT>", stream);
    }
}

static void write_status(FILE *stream, const struct node *node, const struct vertex *first)
{
    const phl_job_info *info = first->info;
    g_autofree char *time = text_duration(node->time);
    begin_small_line(stream, 10);
    fputs(palette_status(info), stream);
    if (first->origin)
        fputs(node->count > 1 ? " (origins)" : " (origin)", stream);
    else if (node->mixed_origins)
        fputs(" (several origins)", stream);
    if (node->time)
        fprintf(stream, " · %s%s", time, node->count > 1 ? " in all" : "");
    if (node->count == 1 && (info->kind == PHL_KIND_EXTERNAL || info->kind == PHL_KIND_BUFFER))
        fprintf(stream, " · pid %" PRIu32, info->pid);
    fputs("</FONT>", stream);
}

static void write_node(FILE *stream, const fold *folded, const struct palette *palette,
                       uint32_t index)
{
    const struct node *node = fold_node(folded, index);
    const struct vertex *first = fold_first(folded, node);
    const struct node_colour *colour = &palette->colours[palette_choose(palette, folded, node)];
    fprintf(stream, "  \"%s\" [id=n%" PRIu32 " fillcolor=\"%s\" color=\"%s\"", node->name, index,
            colour->fill, colour->line);
    if (node->count > 1)
        fprintf(stream, " shape=box3d style=\"filled%s\"", is_job(first) ? "" : ",dashed");
    else if (!is_job(first))
        fputs(" style=\"filled,rounded,dashed\"", stream);
    if (first->origin || first->focus)
        fputs(" penwidth=2.5", stream);
    fputs(" label=<", stream);
    write_title(stream, node, first);
    write_status(stream, node, first);
    if (node->count == 1) {
        begin_small_line(stream, 8);
        fprintf(stream, "%s</FONT>", node->name);
    }
    fputs(">];\n", stream);
}

static void write_arrow(FILE *stream, const fold *folded, uint32_t index, bool named)
{
    const struct arrow *arrow = g_ptr_array_index(folded->arrows, index);
    fprintf(stream, "  \"%s\" -> \"%s\" [id=e%" PRIu32, fold_node(folded, arrow->from)->name,
            fold_node(folded, arrow->to)->name, index);
    if (arrow->links & LINK_DATA)
        fputs(" color=\"" DATA_LINE "\"", stream);
    else if (!(arrow->links & LINK_AFTER))
        fputs(arrow->links & LINK_CHILD ? " style=dotted arrowhead=empty" : " style=dashed",
              stream);
    if (arrow->critical)
        fputs(" penwidth=3 arrowsize=0.5 weight=4", stream);
    if (named && arrow->values[0]) {
        fputs(" label=<", stream);
        write_text(stream, arrow->values[0], TEXT_MAX);
        fputs(arrow->values[1] ? ", …>" : ">", stream);
    }
    fputs("];\n", stream);
}

static void write_note(FILE *stream, const char *note)
{
    fputs("    <TR><TD ALIGN=\"LEFT\">", stream);
    write_text(stream, note, SIZE_MAX);
    fputs("</TD></TR>\n", stream);
}

static void write_legend(FILE *stream, const struct palette *palette)
{
    fprintf(stream,
            "    <TR><TD><TABLE BORDER=\"0\" CELLSPACING=\"4\" CELLPADDING=\"3\"><TR>"
            "<TD>%s:</TD>\n",
            palette->scheme == SCHEME_TIME ? "Time spent" : "State");
    for (const struct node_colour *colour = palette->colours;
         colour < palette->colours + COLOURS_MAX; colour++)
        if (colour->used)
            fprintf(stream, "      <TD BORDER=\"1\" BGCOLOR=\"%s\" COLOR=\"%s\">%s</TD>\n",
                    colour->fill, colour->line, colour->meaning);
    fputs("    </TR></TABLE></TD></TR>\n", stream);
    write_note(stream, "Arrows: grey for after, blue for a value, dashed for a wait, "
                       "dotted for a child, thick on the critical path.");
}

static void write_caption(FILE *stream, const fold *folded, const struct palette *palette)
{
    g_autofree char *summary = caption_summary(folded);
    g_autofree char *critical = caption_critical_path(folded);
    g_auto(GStrv) warnings = caption_warnings(folded);
    fputs("  label=<<TABLE BORDER=\"0\" CELLSPACING=\"0\">\n"
          "    <TR><TD HEIGHT=\"14\"></TD></TR>\n",
          stream);
    write_note(stream, summary);
    if (folded->nodes->len) {
        write_note(stream, critical);
        for (char **warning = warnings; *warning; warning++)
            write_note(stream, *warning);
        write_legend(stream, palette);
    }
    fputs("  </TABLE>>;\n", stream);
}

static bool has_room_for_names(const fold *folded)
{
    uint32_t named = 0;
    for (uint32_t i = 0; i < folded->arrows->len; i++)
        named += ((const struct arrow *)g_ptr_array_index(folded->arrows, i))->values[0] != NULL;
    return named <= NAMED_ARROWS_MAX && folded->arrows->len <= 2 * NAMED_ARROWS_MAX;
}

void dot_write(FILE *stream, const fold *folded, enum scheme scheme, bool caption)
{
    struct palette palette;
    palette_init(&palette, scheme, folded);
    fputs("digraph phalanstery {\n"
          "  graph [nodesep=0.2 ranksep=0.35 pad=0.2 fontname=Helvetica "
          "fontsize=11 fontcolor=\"" INK "\"];\n"
          "  node [shape=box style=\"filled,rounded\" margin=\"0.12,0.09\" fontname=Helvetica "
          "fontsize=12 fontcolor=\"" INK "\"];\n"
          "  edge [color=\"" PLAIN_LINE "\" arrowsize=0.7 fontname=Helvetica fontsize=10 "
          "fontcolor=\"" DATA_LINE "\"];\n",
          stream);
    struct packing packing = packing_plan(folded);
    fprintf(stream, "  graph [rankdir=%s];\n", packing.downward ? "TB" : "LR");
    if (folded->arrows->len > FULL_EFFORT_ARROWS)
        fputs("  graph [nslimit=2 mclimit=0.3];\n", stream);
    if (caption)
        write_caption(stream, folded, &palette);
    for (uint32_t i = 0; i < folded->nodes->len; i++)
        write_node(stream, folded, &palette, i);
    bool named = has_room_for_names(folded);
    for (uint32_t i = 0; i < folded->arrows->len; i++)
        write_arrow(stream, folded, i, named);
    for (guint i = 0; i < packing.spacers->len; i++) {
        const struct spacer *spacer = &g_array_index(packing.spacers, struct spacer, i);
        fprintf(stream, "  \"%s\" -> \"%s\" [style=invis];\n",
                fold_node(folded, spacer->from)->name, fold_node(folded, spacer->to)->name);
    }
    g_array_unref(packing.spacers);
    fputs("}\n", stream);
}
