/*
 * The allocator of jobs, futures and the reports of outcomes. Objects come from slabs
 * (slab_table.h), through a cache for each thread.
 *
 * Memory goes back to Linux in *trims*, which the event loop runs once a second while anything
 * happens. A trim frees each slab that has been empty since the trim before. So a steady load keeps
 * its memory, and that of a burst goes back within three seconds. What stays is 2 MiB, and any slab
 * that holds a live object or one from a thread's cache.
 */
#pragma once

#include "daemon/runtime/slab/slab_table.h"

/* A thread caches free objects between these two calls. Others may allocate too, more slowly. */
void slab_thread_init(void);
void slab_thread_deinit(void);

/* Returns an object that is aligned to a cache line and is not zeroed, or NULL without memory. */
void *slab_alloc(unsigned cache_lines);

/* Takes the size that the object was allocated with. Its count of references must be 0. */
void slab_free(void *object, unsigned cache_lines);

/* Starts to fetch the object that this thread would get next. */
void slab_prefetch(unsigned cache_lines);

/* Does a short slice of a trim, and returns when to call again. For one thread at a time. */
enum slab_trim slab_trim(void);
