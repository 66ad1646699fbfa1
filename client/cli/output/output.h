/*
 * Prints tables and JSON on standard output. The input may be any bytes, and the output is always
 * safe text. As in GLib, running out of memory ends the program.
 */
#pragma once

#include "client/cli/output/colour.h"

#include <phalanstery/job.h>

#include <inttypes.h>
#include <jansson.h>
#include <libsmartcols.h>

#define ID_FORMAT "%016" PRIx64

/* Makes a table, which output_table_finish() frees. `headings` ends in NULL. */
struct libscols_table *output_table_new(const char *const *headings);

/* Adds a row. It copies one cell for each column. */
void output_table_add(struct libscols_table *table, const char *const *cells);

/* Returns the text, or a dash if it is empty. */
const char *output_cell(const char *text);

/* Makes a table of names and their values, without headings. */
struct libscols_table *output_properties_new(void);
__attribute__((format(printf, 3, 4))) void

/* Adds a row to such a table. */
output_property(struct libscols_table *table, const char *name, const char *format, ...);

/* Colours a cell of the row that was added last. */
void output_table_colour(struct libscols_table *table, size_t column, enum colour colour);

/* Prints and frees the table, and returns an exit code. Nothing is cut to fit a terminal. */
int output_table_finish(struct libscols_table *table);

/* Returns a JSON string, in which invalid UTF-8 becomes U+FFFD. */
json_t *output_text(const char *bytes);

/* Returns a JSON string of 16 hex digits, or null for 0. */
json_t *output_id(phl_id id);

/* Returns a JSON integer, or a real if the number is above INT64_MAX. */
json_t *output_number(uint64_t number);

/* Returns the number of a CPU or node as JSON, or null for -1. */
json_t *output_index(int32_t index);

/* Returns nanoseconds since 1970 as "2026-03-01T12:34:56.123456789Z", or null for 0. */
json_t *output_time(uint64_t nanoseconds);

/* Prints and frees a document on one line, as one of a series, and flushes. */
void output_line(json_t *document);

/* Prints and frees a whole JSON document. */
void output_document(json_t *document);

/* Prints a JSON array an element at a time, so that a long one is never in memory. Frees each. */
void output_array_add(size_t index, json_t *element);
void output_array_finish(size_t count);
