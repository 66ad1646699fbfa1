/*
 * Huge pages for shared memory. A first touch of small pages costs more than most kernels do. Huge
 * ones cost less to allocate, and a process takes a single page fault for each. That needs Linux
 * 6.1, and every process must map the file at a multiple of 2 MiB, as shared_map() does.
 */
#pragma once

#include <stddef.h>

/*
 * Fills what it can of a hole in a memfd with huge pages of zeros, which may be nothing. `base` is
 * the file's mapping from shared_map().
 */
void huge_pages_fill(int fd, char *base, size_t offset, size_t length);
