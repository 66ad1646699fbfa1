#include "client/cli/graph/page/page.h"

#include "client/cli/graph/page/members.h"
#include "client/cli/graph/render/caption.h"
#include "client/cli/graph/render/dot.h"
#include "client/cli/graph/render/json.h"
#include "client/cli/output/report.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* The files with these extensions in this folder, which local.mk turns into C. */
extern const char page_html[], page_css[], page_js[];

/* Copies JSON to the stream `page`, without "<", which could end the element that holds it. */
static ssize_t write_escaped(void *page, const char *bytes, size_t size)
{
    for (const char *end = bytes + size; bytes < end;) {
        const char *bracket = memchr(bytes, '<', (size_t)(end - bytes));
        fwrite(bytes, 1, (size_t)((bracket ? bracket : end) - bytes), page);
        if (!bracket)
            break;
        fputs("\\u003c", page);
        bytes = bracket + 1;
    }
    return (ssize_t)size; /* an error stays with `page` */
}

int page_check(void)
{
    g_autofree char *path = g_find_program_in_path("dot");
    if (!path)
        return report(CODE_REFUSED, "--html needs the program dot, which is not on PATH; "
                                    "install Graphviz (on Debian, the package graphviz)");
    return CODE_SUCCESS;
}

static void read_from(void *stream)
{
    dup2(fileno(stream), STDIN_FILENO);
}

static int run_dot(FILE *input, char **svg)
{
    char *words[] = {"dot", "-Tsvg", NULL};
    g_autofree char *errors = NULL;
    g_autoptr(GError) error = NULL;
    int status;
    if (!g_spawn_sync(NULL, words, NULL, G_SPAWN_SEARCH_PATH, read_from, input, svg, &errors,
                      &status, &error))
        return report(CODE_REFUSED, "cannot run dot: %s", error->message);
    if (!g_spawn_check_wait_status(status, &error))
        return report(CODE_REFUSED, "dot could not lay the graph out: %s",
                      *errors ? g_strstrip(errors) : error->message);
    if (!strstr(*svg, "<svg"))
        return report(CODE_REFUSED, "dot wrote no SVG");
    return CODE_SUCCESS;
}

static int lay_out(const fold *folded, enum scheme scheme, char **svg)
{
    int fd = memfd_create("graph", MFD_CLOEXEC);
    FILE *input = fd < 0 ? NULL : fdopen(fd, "w+");
    if (!input)
        return report(CODE_REFUSED, "cannot make a file for dot: %s", strerror(errno));
    dot_write(input, folded, scheme, false);
    int code = fseek(input, 0, SEEK_SET) == 0 && !ferror(input)
                   ? run_dot(input, svg)
                   : report(CODE_REFUSED, "cannot write a file for dot: %s", strerror(errno));
    fclose(input);
    return code;
}

static json_t *scheme_json(const fold *folded, enum scheme scheme)
{
    struct palette palette;
    palette_init(&palette, scheme, folded);
    json_t *colours = json_array(), *chosen = json_array();
    for (const struct node_colour *colour = palette.colours; colour < palette.colours + COLOURS_MAX;
         colour++)
        json_array_append_new(colours,
                              json_pack("{ss ss ss sb}", "fill", colour->fill, "line", colour->line,
                                        "meaning", colour->meaning, "used", colour->used));
    for (uint32_t i = 0; i < folded->nodes->len; i++)
        json_array_append_new(chosen,
                              json_integer(palette_choose(&palette, folded, fold_node(folded, i))));
    return json_pack("{so so}", "paints", colours, "chosen", chosen);
}

static json_t *statuses_json(const fold *folded)
{
    json_t *statuses = json_array();
    for (uint32_t i = 0; i < folded->nodes->len; i++)
        json_array_append_new(
            statuses, json_string(palette_status(fold_first(folded, fold_node(folded, i))->info)));
    return statuses;
}

static json_t *looks_json(const fold *folded, enum scheme scheme)
{
    g_autofree char *summary = caption_summary(folded);
    g_autofree char *critical = caption_critical_path(folded);
    /* clang-format off */
    return json_pack("{ss ss so ss s{so so}}",
        "summary", summary,
        "critical", critical,
        "statuses", statuses_json(folded),
        "scheme", scheme == SCHEME_TIME ? "time" : "state",
        "schemes",
            "state", scheme_json(folded, SCHEME_STATE),
            "time", scheme_json(folded, SCHEME_TIME));
    /* clang-format on */
}

static void write_data(FILE *page, const fold *folded, enum scheme scheme)
{
    FILE *stream = fopencookie(page, "w", (cookie_io_functions_t){.write = write_escaped});
    if (!stream)
        exit(report(CODE_LIMIT, "out of memory"));
    fputs("{\"graph\": ", stream);
    graph_json_write(stream, folded);
    fputs(", \"members\": ", stream);
    members_write(stream, folded);
    fputs(", \"looks\": ", stream);
    output_file_json(stream, looks_json(folded, scheme));
    fputs("}", stream);
    fclose(stream);
}

/* The page's policy allows only the style and the script with these hashes. */
static char *hash_of(const char *text)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    guint8 digest[32];
    gsize size = sizeof digest;
    g_checksum_update(checksum, (const guchar *)text, -1);
    g_checksum_get_digest(checksum, digest, &size);
    return g_base64_encode(digest, size);
}

int page_write(struct output_file *file, const fold *folded, enum scheme scheme)
{
    g_autofree char *svg = NULL;
    int code = lay_out(folded, scheme, &svg);
    if (code || !svg)
        return code;
    g_autofree char *style_hash = hash_of(page_css);
    g_autofree char *script_hash = hash_of(page_js);
    const char *const substitutions[][2] = {
        {"STYLE", page_css},          {"STYLE_HASH", style_hash},   {"SCRIPT", page_js},
        {"SCRIPT_HASH", script_hash}, {"SVG", strstr(svg, "<svg")},
    };

    /* Every second piece is a name. What is put into the template is never searched for names. */
    FILE *stream = output_file_begin(file);
    g_auto(GStrv) pieces = g_strsplit(page_html, "@", -1);
    for (size_t i = 0; pieces[i]; i++) {
        if (i % 2 == 0)
            fputs(pieces[i], stream);
        else if (strcmp(pieces[i], "DATA") == 0)
            write_data(stream, folded, scheme);
        for (size_t j = 0; i % 2 && j < G_N_ELEMENTS(substitutions); j++)
            if (strcmp(pieces[i], substitutions[j][0]) == 0)
                fputs(substitutions[j][1], stream);
    }
    return CODE_SUCCESS;
}
