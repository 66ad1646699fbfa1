/* Sparse memory that is shared with clients. */
#pragma once

#include <stddef.h>

/*
 * Makes a memfd of `size` bytes that nobody can shrink, and maps it. Returns the descriptor, which
 * the caller owns along with the mapping, or a negative errno.
 */
int shared_memory_new(const char *name, size_t size, void **mapping);
