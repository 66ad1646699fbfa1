/*
 * Large sparse mappings, which cost memory only where they are used, even after mlockall(). On
 * failure the functions set the last error, in which `what` names the mapping, and return a
 * negative errno.
 */
#pragma once

#include <stddef.h>

/* Maps a file that the daemon shares, or zeros if `fd` is -1. The caller keeps `fd`. */
int mapping_new(int fd, size_t size, int protection, const char *what, void **memory);

/* Makes a PROT_NONE mapping readable and writable from its start up to `end`. */
int mapping_open(void *memory, const void *end, const char *what);

/* Accepts NULL. */
void mapping_free(void *memory, size_t size);
