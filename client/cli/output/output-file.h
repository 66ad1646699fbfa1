/*
 * Where a document goes. A file is opened early, so that a bad path wastes no recording, and
 * emptied late, so that a command which fails leaves it as it was.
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

/* NULL and "-" mean standard output. Returns an exit code. */
int output_file_open(struct output_file *file, const char *path);

/* Empties the file. */
FILE *output_file_begin(struct output_file *file);

/* Returns `code`, or if that is 0 the exit code for the writing. */
int output_file_close(struct output_file *file, int code);

/* Writes the value on one line, in ASCII, and frees it. */
void output_file_json(FILE *stream, json_t *value);
