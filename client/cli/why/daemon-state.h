/* All the outcomes that the daemon has, with indexes for following their links. */
#pragma once

#include "client/cli/info/lookup.h"
#include "client/cli/info/snapshot.h"

/* A process whose threads have said that they sleep on something. */
struct sleeper {
    GArray *awaited; /* of phl_id */
    unsigned finishing;
    unsigned busy_sessions; /* with unfinished jobs */
};

typedef struct survey {
    snapshot *outcomes;
    GHashTable *holders;   /* by queue, a GPtrArray of those with a granted ticket */
    GHashTable *children;  /* by id, likewise, of those that are jobs */
    GHashTable *publishes; /* by user and name, likewise, of those that are pending */
    GHashTable *sleepers;  /* by pid */
    GHashTable *names;     /* by queue, of a named value or a part of one */
} survey;

/* Returns 0 or a negative errno. The caller frees *taken either way. */
int survey_take(phl_connection *connection, survey **taken);
void survey_free(survey *taken);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(survey, survey_free)

/* Those that would end the watch, or NULL. */
const GPtrArray *survey_publishes(const survey *taken, const phl_job_info *watch);

struct queue_name {
    char *value;
    long part; /* or -1 */
};
