#pragma once

#include "client/lib/state/connection.h"

/* phl_submit() for a connection that has been entered, where the spec's kernel is a file. */
int submit_to_file(phl_connection *connection, const phl_job_spec *spec, phl_outcome *outcome);

/*
 * The same for a small job of the library's own, which ignores the high-water mark. It may unlock
 * before it submits, and gives -ESTALE if the file has been freed meanwhile.
 */
int submit_to_file_unthrottled(phl_connection *connection, const phl_job_spec *spec);
