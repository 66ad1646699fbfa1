/* The syntax of an INI file, with the line of each heading, key and error. */
#pragma once

#include "daemon/base/error.h"

#include <stdbool.h>

enum {
    INI_FILE_MAX = 1 << 20,
    INI_LINE_MAX = 8192,
};

struct ini_file {
    /* The caller fills in these three. The callbacks may call ini_file_refuse(). */
    const char *path;
    void (*heading)(struct ini_file *file, const char *title);
    void (*pair)(struct ini_file *file, const char *key, const char *value);

    int line;            /* the one that is being read */
    struct error *error; /* "PATH:LINE: why" or NULL; the caller owns it */
    const char *rest;    /* what has not been read */
    const char *end;
};

/* Reads the file, and stops at the first error. A file that is `optional` may be missing. */
void ini_file_read(struct ini_file *file, bool optional);

/* Notes an error in the present line, unless there is one already. */
void ini_file_refuse(struct ini_file *file, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
