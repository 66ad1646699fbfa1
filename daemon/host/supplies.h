/*
 * What a host's runtime draws from the daemon: blocks of the store, ids, and shares of its user's
 * limits. It takes them in batches, and gives back what is spare when it runs out of jobs.
 */
#pragma once

#include <stdbool.h>

/* Maps it twice, to write and to read, and closes the descriptor. False if there is no room. */
bool supplies_map_store(int fd);

/* Fills in the storage, the budget and the quota of `self`, which has mapped the store. */
void supplies_init(void);

void supplies_give_back(void);
