/* What a graph is made from: the daemon as it is now, or a recording of it. */
#pragma once

#include "client/cli/snapshot.h"

#include <stdbool.h>

/* When a job ran. The first two count from 1970, and are 0 until they have happened. */
struct timing {
    uint64_t started_at;
    uint64_t ended_at;
    uint64_t run_time;
    uint64_t steps;
};

/* A job's steps in a recording, with their times on CLOCK_MONOTONIC. */
struct steps {
    phl_id job;
    struct timing timing;
};

typedef struct source {
    snapshot *outcomes;
    GHashTable *recorded_steps; /* of struct steps, by id; NULL unless this is a recording */
    GHashTable *queue_names;
    uint64_t taken_at;
    uint64_t boot_time; /* when CLOCK_MONOTONIC was 0 */
    uint64_t lost;      /* steps and jobs that the recording lacks */
} source;

source *source_new(void);
void source_free(source *from);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(source, source_free)

/* Returns false, with all zeros, if nothing timed that outcome. */
bool source_timing(const source *from, const phl_job_info *info, struct timing *timing);

/* "NAME" or "NAME[PART]", or NULL if the value has no name. */
const char *source_queue_name(const source *from, uint64_t queue);
