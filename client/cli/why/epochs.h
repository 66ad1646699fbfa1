/* The epochs of one value and its parts, as the tickets of all outcomes tell them. */
#pragma once

#include "client/cli/info/snapshot.h"

struct seat {
    const phl_job_info *holder;
    const phl_ticket *ticket;
    long part;    /* or -1 */
    uint64_t age; /* of its epoch, in epochs before the last */
};

struct epoch {
    long part;
    uint64_t number;
    const char *phase;        /* pending, started, writing, reading or finished */
    const struct seat *seats; /* the writer first, and then those that have not left */
    size_t seat_count;
};

typedef struct history {
    snapshot *holders;
    GArray *seats;
    GArray *epochs; /* by part, and then oldest first, from the last few that have finished */
} history;

/* Returns 0 or a negative errno. The caller frees *taken either way. */
int history_take(phl_connection *connection, const phl_value_info *value, history **taken);
void history_free(history *taken);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(history, history_free)
