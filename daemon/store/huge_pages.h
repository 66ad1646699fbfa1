/*
 * Huge pages for shared memory. They cost less to allocate than small ones, and a process that uses
 * one takes a single error for it.
 */
#pragma once

#include <stddef.h>

/*
 * Fills what it can of a hole in a memfd with huge pages of zeros, which may be nothing. `base` is
 * the file's mapping from shared_map().
 */
void huge_pages_fill(int fd, char *base, size_t offset, size_t length);
