/*
 * A snapshot keeps copies of the descriptions of jobs and other outcomes, which the library passes
 * to a visitor only for the time of the call. Equal strings are kept once.
 */
#pragma once

#include <phalanstery/inspect.h>

#include <glib.h>

typedef struct snapshot {
    GPtrArray *infos; /* of const phl_job_info, whose logs are empty */
    GHashTable *by_id;
    GStringChunk *strings;
} snapshot;

snapshot *snapshot_new(void);
void snapshot_free(snapshot *jobs);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(snapshot, snapshot_free)

/* A phl_job_visitor that copies `info` into the snapshot `context`, unless it has that id. */
int snapshot_add(const phl_job_info *info, void *context);

void snapshot_sort_by_id(snapshot *jobs);

/* Returns the description with that id, which the snapshot owns, or NULL. */
const phl_job_info *snapshot_find(const snapshot *jobs, phl_id id);

static inline const phl_job_info *snapshot_at(const snapshot *jobs, size_t index)
{
    return g_ptr_array_index(jobs->infos, index);
}
