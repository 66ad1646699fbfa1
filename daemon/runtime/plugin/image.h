/*
 * A private copy of a plugin's file, so that overwriting the file cannot crash what runs it.
 *
 * Profilers read symbols from the path that is mapped, often after the program has ended. So the
 * copy is a file in /tmp/phalanstery-UID, and a link to the original takes its place afterwards.
 * The newest links stay. Where that folder cannot be used, the copy is in memory and has no name.
 */
#pragma once

#include "daemon/runtime/plugin/complaint.h"
#include "daemon/runtime/plugin/elf.h"

struct image {
    int fd;
    char *path;     /* of the copy, or NULL */
    char *original; /* absolute, or empty */
    struct elf elf; /* its maker closes this when it has looked */
};

/* Judges the file by its headers. These two return 0 or a negative errno. */
int image_check(int file, struct complaint *why);

/* The caller keeps the file. `original` is its path, whose folder becomes $ORIGIN; or "". */
int image_init(struct image *image, int file, const char *original, struct complaint *why);

bool image_equals(const struct image *one, const struct image *other);

/* What has been loaded from it stays valid. */
void image_deinit(struct image *image);

/* Returns the code. */
int image_refuse(struct complaint *why, struct refusal refusal);
