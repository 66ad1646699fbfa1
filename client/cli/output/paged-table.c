#include "client/cli/output/paged-table.h"

#include "client/cli/output/output.h"
#include "client/cli/output/text.h"

#include <glib.h>

enum {
    PAGE_ROWS = 1024,
};

struct paged_table {
    const char *const *headings;
    struct libscols_table *page;
    int code;
    size_t columns;
    size_t widths[];
};

struct paged_table *paged_table_new(const char *const *headings)
{
    size_t columns = g_strv_length((char **)headings);
    struct paged_table *table = g_malloc0(sizeof *table + columns * sizeof *table->widths);
    table->headings = headings;
    table->page = output_table_new(headings);
    table->columns = columns;
    for (size_t i = 0; i < columns; i++)
        paged_table_reserve(table, i, headings[i]);
    return table;
}

void paged_table_reserve(struct paged_table *table, size_t column, const char *cell)
{
    size_t width = text_width(cell);
    table->widths[column] = MAX(table->widths[column], width);
}

static void print_page(struct paged_table *table)
{
    int code = output_table_finish(table->page);
    table->code = table->code ? table->code : code;
}

/*
 * Pads the first row of a page, which sets the page's widths. A width hint would not do, since
 * libsmartcols ignores it where the heading is widest.
 */
static void add_padded(struct paged_table *table, const char *const *cells)
{
    g_auto(GStrv) padded = g_new0(char *, table->columns + 1);
    for (size_t i = 0; i < table->columns; i++) {
        size_t gap = i + 1 < table->columns ? table->widths[i] - text_width(cells[i]) : 0;
        padded[i] = g_strdup_printf("%s%*s", cells[i], (int)gap, "");
    }
    output_table_add(table->page, (const char **)padded);
}

bool paged_table_add(struct paged_table *table, const char *const *cells, size_t coloured,
                     enum colour colour)
{
    if (scols_table_get_nlines(table->page) == PAGE_ROWS) {
        print_page(table);
        table->page = output_table_new(table->headings);
        scols_table_enable_noheadings(table->page, 1);
    }
    for (size_t i = 0; i + 1 < table->columns; i++)
        paged_table_reserve(table, i, cells[i]);
    if (scols_table_get_nlines(table->page))
        output_table_add(table->page, cells);
    else
        add_padded(table, cells);
    output_table_colour(table->page, coloured, colour);
    return !table->code && !ferror(stdout);
}

int paged_table_finish(struct paged_table *table)
{
    print_page(table);
    int code = table->code;
    g_free(table);
    return code;
}
