/*
 * What a host's runtime draws from the daemon: blocks of the store, ids, and shares of its user's
 * limits. It takes them in batches, and gives back what is spare when it runs out of jobs.
 */
#pragma once

/* Fills in the storage, the budget and the quota of `self`, which has mapped the store. */
void supplies_init(char *store);

void supplies_give_back(void);
