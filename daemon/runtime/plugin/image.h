/*
 * A private copy of a plugin's file, so that overwriting the file cannot crash what runs it.
 *
 * Profilers read symbols from the path that is mapped, often after the program has ended. So the
 * copy is a file in /tmp/phalanstery-UID, and a link to the original takes its place afterwards.
 * The newest links stay. Where that folder cannot be used, the copy is in memory and has no name.
 *
 * The message of an error in loading a plugin is the rest of a sentence that begins with the name
 * of its file.
 */
#pragma once

#include "daemon/base/error.h"
#include "daemon/runtime/plugin/elf.h"

struct image {
    int fd;
    char *path;     /* of the copy, or NULL */
    char *original; /* absolute, or empty */
    struct elf elf; /* its maker closes this when it has looked */
};

/* Judges the file by its headers. */
MUST_USE struct error *image_check(int file);

/* The caller keeps the file. `original` is its path, whose folder becomes $ORIGIN; or "". */
MUST_USE struct error *image_init(struct image *image, int file, const char *original);

bool image_equals(const struct image *one, const struct image *other);

/* What has been loaded from it stays valid. */
void image_deinit(struct image *image);

/* Takes over an error, and puts "cannot be loaded" or the like before it. NULL stays NULL. */
MUST_USE struct error *image_refuse(struct error *error);

/* -ENOMEM, as an error in loading. */
MUST_USE struct error *image_does_not_fit(void);
