#include "client/cli/output/output.h"

#include "client/cli/output/report.h"
#include "client/cli/output/text.h"

#include <glib.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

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
    scols_table_enable_noencoding(table, 1); /* its escaping lets bidi controls through */
    scols_table_enable_colors(table, 1);
    need_memory(scols_table_set_column_separator(table, "  ") == 0);
    for (; *headings; headings++)
        need_memory(scols_table_new_column(table, *headings, 0, 0));
    return table;
}

static void add_cells(struct libscols_table *table, const char *const *cells, size_t count)
{
    struct libscols_line *line = scols_table_new_line(table, NULL);
    need_memory(line);
    for (size_t i = 0; i < count; i++)
        need_memory(scols_line_refer_data(line, i, text_safe(cells[i] ? cells[i] : "")) == 0);
}

void output_table_add(struct libscols_table *table, const char *const *cells)
{
    add_cells(table, cells, scols_table_get_ncols(table));
}

const char *output_cell(const char *text)
{
    return *text ? text : "-";
}

struct libscols_table *output_properties_new(void)
{
    struct libscols_table *table = output_table_new((const char *[]){"NAME", "VALUE", NULL});
    scols_table_enable_noheadings(table, 1);
    return table;
}

void output_property(struct libscols_table *table, const char *name, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    g_autofree char *value = g_strdup_vprintf(format, values);
    va_end(values);
    add_cells(table, (const char *[]){name, value}, 2);
}

void output_table_colour(struct libscols_table *table, size_t column, enum colour colour)
{
    const char *code = colour_code(stdout, colour);
    if (!*code || colour == COLOUR_PLAIN)
        return;
    struct libscols_iter *backward = scols_new_iter(SCOLS_ITER_BACKWARD);
    struct libscols_line *last;
    need_memory(backward);
    if (scols_table_next_line(table, backward, &last) == 0)
        need_memory(scols_cell_set_color(scols_line_get_cell(last, column), code) == 0);
    scols_free_iter(backward);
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

json_t *output_index(int32_t index)
{
    return index < 0 ? json_null() : json_integer(index);
}

json_t *output_time(uint64_t nanoseconds)
{
    time_t seconds = (time_t)(nanoseconds / 1000000000);
    struct tm parts;
    char date[32];
    if (!nanoseconds || !gmtime_r(&seconds, &parts) ||
        !strftime(date, sizeof date, "%FT%T", &parts))
        return json_null();
    return json_sprintf("%s.%09" PRIu64 "Z", date, nanoseconds % 1000000000);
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

void output_line(json_t *document)
{
    print_json(document, 0);
    putchar('\n');
    fflush(stdout);
}

void output_array_add(size_t index, json_t *element)
{
    fputs(index ? ",\n  " : "[\n  ", stdout);
    print_json(element, JSON_ENCODE_ANY);
}

void output_array_finish(size_t count)
{
    puts(count ? "\n]" : "[]");
}
