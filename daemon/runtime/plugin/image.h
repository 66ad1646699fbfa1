/*
 * An *image* is a private copy of a plugin's file. It is loaded in place of the file, because
 * overwriting a mapped library crashes the process. The copy has the original's folder written in
 * place of $ORIGIN.
 *
 * Profilers read symbols from the path that is mapped, often after the program has ended. So the
 * copy is a file in /tmp/phalanstery-UID, and a link to the original takes its place afterwards.
 * The newest links stay. Where that folder cannot be used, the copy is in memory and has no name.
 *
 * The message of an error in loading a plugin is the rest of a sentence that begins with the name
 * of the plugin's file.
 */
#pragma once

#include "daemon/base/error.h"
#include "daemon/runtime/plugin/elf.h"

struct image {
    int fd;
    char *path;     /* of the copy, or NULL */
    char *original; /* the original's absolute path, or "" */
    struct elf elf; /* open after image_init(); the caller may close it early */
};

/* Checks by its headers that the file could be loaded, without copying it. */
MUST_USE struct error *image_check(int file);

/* Makes the copy. The caller keeps the file. `original` is the file's path, or "". */
MUST_USE struct error *image_init(struct image *image, int file, const char *original);

/* Whether the two copies have the same bytes. */
bool image_equals(const struct image *one, const struct image *other);

/* Removes the copy. Code that has been loaded from it stays valid. */
void image_deinit(struct image *image);

/* Takes over an error, and puts "cannot be loaded" or the like before it. NULL stays NULL. */
MUST_USE struct error *image_refuse(struct error *error);

/* Returns -ENOMEM, worded as an error in loading. */
MUST_USE struct error *image_does_not_fit(void);
