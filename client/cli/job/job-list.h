/*
 * The jobs of a listing, kept so that they can be sorted. There may be millions, nearly all of them
 * waiting and without details. Those take a fifth of the memory that they would in a snapshot.
 */
#pragma once

#include "client/cli/info/snapshot.h"

typedef struct job_list {
    GArray *entries;
    GStringChunk *strings;
    snapshot *detailed; /* the jobs that an entry cannot hold */
} job_list;

job_list *job_list_new(void);
void job_list_free(job_list *jobs);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(job_list, job_list_free)

/* Adds a copy of the job's description. */
void job_list_add(job_list *jobs, const phl_job_info *info);

/* Sorts by id, and returns how many there are. */
size_t job_list_sort(job_list *jobs);

/* Returns a job's description. Its pointers are valid as long as the list is. */
phl_job_info job_list_at(const job_list *jobs, size_t index);
