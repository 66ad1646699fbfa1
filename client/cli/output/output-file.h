/*
 * The file, or standard output, to which a graph or a trace is written. A file is opened early, so
 * that a bad path wastes no recording. It is emptied late, so that a command which fails leaves it
 * as it was.
 */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

struct output_file {
    const char *path; /* NULL for standard output */
    FILE *stream;
    bool created;
    bool begun;
};

/*
 * Opens or creates the file without emptying it. NULL and "-" mean standard output. Returns an exit
 * code.
 */
int output_file_open(struct output_file *file, const char *path);

/* Empties the file and returns its stream. */
FILE *output_file_begin(struct output_file *file);

/*
 * Closes the file, and removes it if it was created but never begun. Returns `code`, or if that is
 * 0 the exit code for the writing.
 */
int output_file_close(struct output_file *file, int code);

/* Writes the value on one line, in ASCII, and frees it. */
void output_file_json(FILE *stream, json_t *value);
