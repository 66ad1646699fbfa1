/*
 * A copy of all the daemon's outcomes and of what its clients wait for, with indexes for following
 * the links between them.
 */
#pragma once

#include "client/cli/info/lookup.h"
#include "client/cli/info/snapshot.h"

/* What the threads of one process have reported that they wait for. */
struct process_waits {
    GArray *awaited; /* of phl_id */
    unsigned finishing;
    unsigned busy_sessions; /* with unfinished jobs */
};

typedef struct daemon_state {
    snapshot *outcomes;
    GHashTable *holders;   /* by queue, a GPtrArray of those with a granted ticket */
    GHashTable *children;  /* by id, likewise, of those that are jobs */
    GHashTable *publishes; /* by user and name, likewise, of those that are pending */
    GHashTable *processes; /* by pid */
    GHashTable *names;     /* by queue, of a named value or a part of one */
} daemon_state;

/* Fetches the state, which the caller frees even after a failure. Returns 0 or a negative errno. */
int daemon_state_fetch(phl_connection *connection, daemon_state **daemon);
void daemon_state_free(daemon_state *daemon);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(daemon_state, daemon_state_free)

/* Returns the pending publishes that would end the watch, or NULL. The state owns the array. */
const GPtrArray *daemon_state_publishes(const daemon_state *daemon, const phl_job_info *watch);

struct queue_name {
    char *value;
    long part; /* or -1 */
};
