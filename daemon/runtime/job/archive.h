/*
 * Records that are made from a description: of jobs that ended in an earlier daemon, and of
 * children whose errors outlast them. Such a record is a job that has ended, so all that finds and
 * describes jobs treats it as one.
 */
#pragma once

#include "daemon/runtime/job/metadata.h"

struct job_summary {
    phl_id id, parent;
    const char *kernel; /* lasts as long as the process */
    const char *label;
    uint32_t pid, flags;
    int32_t priority;
    bool has_started;
    struct error *error; /* NULL if it was done */
    const void *result;
    size_t result_size; /* at most PHL_RESULT_MAX */
    const phl_id *after;
    size_t after_count;
    struct times times;
    uint64_t progress_done, progress_total;
    const char *log; /* whole lines, of at most LIMIT_LOG bytes */
    size_t log_size;
    uint64_t log_dropped;
};

/* Keeps a detached job's record until it is forgotten, whatever the limit. False without memory. */
bool archive_detached_job(struct user *user, const struct job_summary *summary);

/*
 * Gives an error that has none the record of the child where it began, which then lasts as long as
 * the error. The id, the kernel and the ending are the error's. Without memory this does nothing.
 */
void archive_child(struct user *user, struct error *error, struct job_summary summary);

/*
 * The same for a child that has just ended with an error, if that began there and may fail a
 * client's job. Listings show the child itself until it retires, and the record from then on.
 */
void archive_ended_child(struct job *child);
void archive_retired_child(struct job *child);
