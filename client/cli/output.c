#include "client/cli/output.h"

#include "client/cli/report.h"

#include <glib.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static void need_memory(bool got)
{
    if (!got)
        exit(report(CODE_LIMIT, "out of memory"));
}

struct libscols_table *output_table_new(const char *const *headings)
{
    struct libscols_table *table = scols_new_table();
    need_memory(table);
    scols_table_set_termforce(table, SCOLS_TERMFORCE_NEVER);
    need_memory(scols_table_set_column_separator(table, "  ") == 0);
    for (; *headings; headings++)
        need_memory(scols_table_new_column(table, *headings, 0, 0));
    return table;
}

/* libsmartcols writes whatever the locale cannot print as \xNN. */
void output_table_add(struct libscols_table *table, const char *const *cells)
{
    struct libscols_line *line = scols_table_new_line(table, NULL);
    need_memory(line);
    for (size_t i = 0; i < scols_table_get_ncols(table); i++)
        need_memory(scols_line_set_data(line, i, cells[i]) == 0);
}

int output_table_finish(struct libscols_table *table)
{
    int error = scols_print_table(table);
    scols_unref_table(table);
    if (error < 0)
        return report(CODE_REFUSED, "cannot print the table: %s", strerror(-error));
    return CODE_SUCCESS;
}

json_t *output_text(const char *bytes)
{
    g_autofree char *text = g_utf8_make_valid(bytes, -1);
    return json_string(text);
}

json_t *output_id(phl_id id)
{
    return id ? json_sprintf(ID_FORMAT, id) : json_null();
}

json_t *output_number(uint64_t number)
{
    return number <= INT64_MAX ? json_integer((json_int_t)number) : json_real((double)number);
}

/* In ASCII, because JSON itself lets the C1 controls through, and some terminals obey them. */
static void print_json(json_t *value, size_t flags)
{
    need_memory(value);
    need_memory(json_dumpf(value, stdout, flags | JSON_ENSURE_ASCII) == 0 || ferror(stdout));
    json_decref(value);
}

void output_document(json_t *document)
{
    print_json(document, JSON_INDENT(2));
    putchar('\n');
}

void output_array_add(size_t index, json_t *element)
{
    fputs(index ? ",\n  " : "[\n  ", stdout);
    print_json(element, 0);
}

void output_array_finish(size_t count)
{
    puts(count ? "\n]" : "[]");
}
