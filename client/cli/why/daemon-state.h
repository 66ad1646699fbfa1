/* All the outcomes that the daemon has, with indexes for following their links. */
#pragma once

#include "client/cli/info/lookup.h"
#include "client/cli/info/snapshot.h"

/* A process whose threads have said that they sleep on something. */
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

/* Returns 0 or a negative errno. The caller frees *taken either way. */
int daemon_state_fetch(phl_connection *connection, daemon_state **daemon);
void daemon_state_free(daemon_state *daemon);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(daemon_state, daemon_state_free)

/* Those that would end the watch, or NULL. */
const GPtrArray *daemon_state_publishes(const daemon_state *daemon, const phl_job_info *watch);

struct queue_name {
    char *value;
    long part; /* or -1 */
};
