/* Sparse memory that is shared with clients. */
#pragma once

#include <stddef.h>

/*
 * Makes a memfd of `size` bytes that nobody can shrink, and maps it. Returns the descriptor, which
 * the caller owns along with the mapping, or a negative errno.
 */
int shared_memory_new(const char *name, size_t size, void **mapping);

/* Like shared_memory_new(), but maps only the first `mapped` bytes. */
int shared_memory_new_part(const char *name, size_t size, size_t mapped, void **mapping);

/*
 * The largest size that `ulimit -f` allows, and that is at most one part in `share` of what
 * `ulimit -v` does.
 */
size_t shared_memory_most(unsigned share);

/* The largest size that `ulimit -f` allows. */
size_t shared_memory_file_most(void);
