/*
 * The program's jobs on this rank that may be unfinished, oldest first. The connection's high-water
 * mark is suspended while a transfer has a buffer, so this library limits the jobs itself.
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
 * Adds a job, and takes ownership of its outcome even if this fails. Step 0 stands for a job of the
 * library's own, whose error only its readers report.
 */
int backlog_add(struct backlog *backlog, phl_outcome outcome, uint64_t step);

/* Waits for the oldest jobs until fewer than `limit` are left, and records the first failure. */
void backlog_await(struct backlog *backlog, size_t limit);
