/* What a graph is made from: the daemon as it is now, or a recording of it. */
#pragma once

#include "client/cli/info/snapshot.h"

#include <stdbool.h>

/* All moments here are nanoseconds since 1970. */
struct step {
    uint64_t start;
    uint64_t end;
};

/* When a job ran. */
struct timing {
    uint64_t started_at; /* these two are 0 until they have happened */
    uint64_t ended_at;
    uint64_t run_time;
    uint64_t steps;
    GArray *each; /* of struct step, in order; NULL if there is only one or they are unknown */
};

typedef struct source {
    snapshot *outcomes;
    GHashTable *recorded_steps; /* by the job's id; NULL unless this is a recording */
    GHashTable *queue_names;
    uint64_t began_at; /* 0 unless this is a recording */
    uint64_t taken_at;
    uint64_t steps_kept; /* in all arrays `each` */
    uint64_t lost;       /* steps and jobs that the recording lacks */
} source;

source *source_new(void);
void source_free(source *from);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(source, source_free)

/* Makes it a recording, to which steps and jobs can then be added in any order. */
void source_begin_recording(source *from, uint64_t now);
void source_add_step(source *from, phl_id job, struct step step);
void source_add_job(source *from, const phl_job_info *info);

/*
 * Returns false, with all zeros, if nothing timed that outcome. In a recording, only the time
 * within it counts. The source owns `each`.
 */
bool source_timing(source *from, const phl_job_info *info, struct timing *timing);

/* "NAME" or "NAME[PART]", or NULL if the value has no name. */
const char *source_queue_name(const source *from, uint64_t queue);
