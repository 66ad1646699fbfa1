/*
 * The program's jobs on this rank that may be unfinished, oldest first. The connection's high-water
 * mark does not hold while a transfer has a buffer, so the library counts for itself.
 */
#pragma once

#include "client/mpi/base/error.h"

#include <sys/queue.h>

struct backlog {
    phl_connection *connection;
    int rank;
    STAILQ_HEAD(, pending) jobs;
    size_t count;
    struct rank_error failure; /* of the first job that failed */
    uint64_t failed_step;
};

void backlog_init(struct backlog *backlog, phl_connection *connection, int rank);

/*
 * Takes the outcome, also if it fails. The error of the library's own job, with step 0, is left to
 * its readers.
 */
int backlog_add(struct backlog *backlog, phl_outcome outcome, uint64_t step);

/* Waits for the oldest until fewer than `limit` are left. */
void backlog_await(struct backlog *backlog, size_t limit);
