/* Reconstructs the epochs of one value and its parts from the tickets of all outcomes. */
#pragma once

#include "client/cli/info/snapshot.h"

struct queue_entry {
    const phl_job_info *holder;
    const phl_ticket *ticket;
    long part;    /* or -1 */
    uint64_t age; /* of its epoch, in epochs before the last */
};

struct epoch {
    long part;
    uint64_t number;
    const char *phase;                 /* pending, started, writing, reading or finished */
    const struct queue_entry *entries; /* the writer first, and then those that have not left */
    size_t entry_count;
};

typedef struct history {
    snapshot *holders;
    GArray *entries;
    GArray *epochs; /* by part, and then oldest first, from the last few that have finished */
} history;

/*
 * Fetches the value's history, which the caller frees even after a failure. Returns 0 or a negative
 * errno.
 */
int history_fetch(phl_connection *connection, const phl_value_info *value, history **found);
void history_free(history *found);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(history, history_free)
