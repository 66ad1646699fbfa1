/* Large sparse mappings, which cost memory only where they are used, also after mlockall(). */
#pragma once

#include <stddef.h>

/* Maps a file that the daemon shares, or zeros if `fd` is -1. `what` is for the sentence. */
int mapping_new(int fd, size_t size, int protection, const char *what, void **memory);

/* For one that was made with PROT_NONE and is used from its start: opens it up to `end`. */
int mapping_open(void *memory, const void *end, const char *what);

/* Accepts NULL. */
void mapping_free(void *memory, size_t size);
