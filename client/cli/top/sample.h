/* A sample is the daemon's status, workers and sessions at one moment, as `top` shows them. */
#pragma once

#include "client/cli/info/snapshot.h"

typedef struct sample {
    phl_status *status;
    GArray *workers;   /* of phl_worker_info, from workers_fetch() */
    GArray *sessions;  /* of phl_session_info, those with the most unfinished jobs first */
    snapshot *running; /* some of the workers' jobs */
} sample;

/* Takes a sample, which the caller frees even after a failure. Returns 0 or a negative errno. */
int sample_take(phl_connection *connection, sample **moment);
void sample_free(sample *moment);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sample, sample_free)

static inline const phl_worker_info *sample_worker(const sample *moment, size_t index)
{
    return &g_array_index(moment->workers, phl_worker_info, index);
}
