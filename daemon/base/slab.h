/* Allocating jobs and other outcomes from slabs (slab_table.h), through a cache for each thread. */
#pragma once

#include "daemon/base/slab_table.h"

/* A thread between these two calls keeps free objects to itself. Any thread may allocate. */
void slab_thread_init(void);
void slab_thread_deinit(void);

/* Both take the size in cache lines. The object is aligned to one, and is not zeroed. */
void *slab_alloc(unsigned cache_lines);
void slab_free(void *object, unsigned cache_lines);

/* Starts to fetch the object that this thread would get next. */
void slab_prefetch(unsigned cache_lines);

/*
 * Does a short slice of a trim, which frees the slabs that have been empty since the one before.
 * For one thread at a time.
 */
enum slab_trim slab_trim(void);
