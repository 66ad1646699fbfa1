/*
 * A *record* is what the daemon keeps of a job that has ended, and is usually that job itself. This
 * module builds records from a summary instead: for jobs that ended in an earlier daemon, and for
 * children whose errors outlast them. Such a record is a struct job in JOB_ENDED, so all code that
 * finds and describes jobs works on it.
 */
#pragma once

#include "daemon/runtime/job/metadata.h"

/*
 * All that a record shows. It is filled in from three sources, and a new member belongs in each:
 *
 * - a child in this process, by archive_ended_child();
 * - a child in a host, by remote/forward/messages.c from the struct child_copy that
 *   host/protocol/error_table.c has packed;
 * - the state file, by state/restore.c from what state/save.c has written (state/state.proto).
 */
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

/* Restores a detached job's record, whatever the limit. Returns false without memory. */
bool archive_detached_job(struct user *user, const struct job_summary *summary);

/*
 * Attaches the record of the child where an error began to that error, unless it has one. The
 * record lasts as long as the error, and takes its id, kernel and ending from it. Without memory
 * this does nothing.
 */
void archive_child(struct user *user, struct error *error, struct job_summary summary);

/*
 * Like archive_child(), for a child that has just ended with an error which began there and may
 * fail a client's job. The record is hidden from listings, which still show the child itself.
 */
void archive_ended_child(struct job *child);

/* Lets listings show that record, now that the child is exiting. */
void archive_exiting_child(struct job *child);
