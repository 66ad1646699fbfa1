/* A table of any length, printed a page at a time so that it is never in memory as a whole. */
#pragma once

#include "client/cli/output/colour.h"

struct paged_table;

/* `headings` ends in NULL, and outlives the table. */
struct paged_table *paged_table_new(const char *const *headings);

/*
 * Widens a column for a cell that will be added later. Otherwise the column widens only from that
 * cell's page on.
 */
void paged_table_reserve(struct paged_table *table, size_t column, const char *cell);

/*
 * Adds a copy of a row, in which the cell `coloured` has that colour. Returns false once the output
 * has failed.
 */
bool paged_table_add(struct paged_table *table, const char *const *cells, size_t coloured,
                     enum colour colour);

/* Prints the rest, frees the table and returns an exit code. */
int paged_table_finish(struct paged_table *table);
