/* Large sparse mappings, which cost memory only where they are touched. */
#pragma once

#include <stddef.h>

/* Maps a file that the daemon shares, or zeros if `fd` is -1. `what` is for the sentence. */
int mapping_new(int fd, size_t size, int protection, const char *what, void **memory);

/* Accepts NULL. */
void mapping_free(void *memory, size_t size);
