/*
 * The jobs of a listing, kept to be sorted. There may be millions, nearly all of them waiting with
 * little to say, and those take a fifth of the memory that they would in a snapshot.
 */
#pragma once

#include "client/cli/info/snapshot.h"

typedef struct roster {
    GArray *entries;
    GStringChunk *strings;
    snapshot *eventful; /* the jobs that an entry cannot hold */
} roster;

roster *roster_new(void);
void roster_free(roster *jobs);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(roster, roster_free)

void roster_add(roster *jobs, const phl_job_info *info);

/* Sorts by id, and returns how many there are. */
size_t roster_sort(roster *jobs);

/* Its pointers last as long as the roster. */
phl_job_info roster_at(const roster *jobs, size_t index);
