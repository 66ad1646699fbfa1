/*
 * Where a document goes. A file is opened early, so that a bad path wastes no recording, and
 * emptied late, so that a command which fails leaves it as it was.
 */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

struct target {
    const char *path; /* NULL for standard output */
    FILE *stream;
    bool created;
    bool begun;
};

/* NULL and "-" mean standard output. Returns an exit code. */
int target_open(struct target *target, const char *path);

/* Empties the file. */
FILE *target_begin(struct target *target);

/* Returns `code`, or if that is 0 the exit code for the writing. */
int target_close(struct target *target, int code);

/* Writes the value on one line, in ASCII, and frees it. */
void target_json(FILE *stream, json_t *value);
