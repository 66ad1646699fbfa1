/* Reports how a job ended, as output and as an exit code. Every function returns an exit code. */
#pragma once

#include "client/cli/await/await.h"
#include "client/cli/info/snapshot.h"

/*
 * Adds the job's description to the snapshot. If the daemon has just gone away, it adds what the
 * handle still knows.
 */
int result_describe(phl_connection *connection, const struct awaited *awaited, snapshot *into);

/* Prints a message unless the job is done, and returns the exit code for its state. */
int result_report(const phl_job_info *info);

/* Like result_report(), and also prints the result, or with --json the whole job. */
int result_print(const phl_job_info *info);
