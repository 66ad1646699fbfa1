/*
 * The jobs of a listing, kept to be sorted. There may be millions, nearly all of them waiting with
 * little to say, and those take a fifth of the memory that they would in a snapshot.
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

void job_list_add(job_list *jobs, const phl_job_info *info);

/* Sorts by id, and returns how many there are. */
size_t job_list_sort(job_list *jobs);

/* Its pointers last as long as the roster. */
phl_job_info job_list_at(const job_list *jobs, size_t index);
