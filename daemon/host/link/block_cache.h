/*
 * A host's storage for values. The daemon allocates the blocks of the store. The host asks for them
 * in batches, and caches those that are spare or freed. Any thread may allocate and free.
 */
#pragma once

#include <stdbool.h>

/* Maps the store twice, to write and to read, and closes `fd`. False if there is no room. */
bool block_cache_map_store(int fd);

/* Sets the functions of `this_host.storage`. The store has been mapped. */
void block_cache_init(void);

/* Gives all cached blocks back to the daemon, for a host that has run out of jobs. */
void block_cache_flush(void);
