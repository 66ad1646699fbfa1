/* How a job went, as output and as an exit code. All of these return an exit code. */
#pragma once

#include "client/cli/await/await.h"
#include "client/cli/info/snapshot.h"

/* Appends to the snapshot. If the daemon has just gone, that is what the handle still knows. */
int result_describe(phl_connection *connection, const struct awaited *awaited, snapshot *into);

/* Reports any state but done. */
int result_report(const phl_job_info *info);

/* The same, and prints the result, or with --json the whole job. */
int result_print(const phl_job_info *info);
