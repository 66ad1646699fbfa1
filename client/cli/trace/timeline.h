/* Writes steps in the Trace Event Format, as they come, and keeps only a sum for each kernel. */
#pragma once

#include <phalanstery/inspect.h>

#include <glib.h>
#include <stdio.h>

struct kernel_time {
    char *name;
    char *quoted; /* as a JSON string */
    uint64_t steps;
    uint64_t total;
    uint64_t longest;
};

struct timeline {
    FILE *stream;
    uint64_t pid; /* the daemon's */
    uint64_t workers;
    GHashTable *other_threads; /* the indexes of those that ran a step and have no name yet */
    uint64_t last_end;         /* of any step */
    GHashTable *by_name;       /* of struct kernel_time */
    GPtrArray *kernels;        /* the same, which timeline_end() sorts by their total */
    uint64_t steps;
    uint64_t lost;
};

void timeline_begin(struct timeline *timeline, FILE *stream, const phl_status *daemon);
void timeline_add(struct timeline *timeline, const phl_trace_page *page);

/*
 * A phl_worker_visitor that names the threads. Use it after the last page, since threads start at
 * any time.
 */
int timeline_name_thread(const phl_worker_info *info, void *context);

/* Ends the document. `complete` is false if the recording was cut short. */
void timeline_end(struct timeline *timeline, gboolean complete);
void timeline_deinit(struct timeline *timeline);
