/*
 * Submits jobs. phl_submit() checks the spec, waits for room in the backlog and writes a record to
 * the ring, or sends a request if the job does not fit there. It checks only sizes and handles, and
 * leaves all else to the daemon.
 */
#pragma once

#include "client/lib/state/connection.h"

/* Like phl_submit(), for a connection that is locked and a spec whose kernel is a file handle. */
int submit_to_file(phl_connection *connection, const phl_job_spec *spec, phl_outcome *outcome);

/*
 * Like submit_to_file(), for a small job of the library's own, which ignores the high-water mark.
 * It may unlock before it submits, and returns -ESTALE if the file has been freed meanwhile.
 */
int submit_to_file_unthrottled(phl_connection *connection, const phl_job_spec *spec);
