#pragma once

#include "client/lib/connection.h"

/* phl_submit() for a connection that has been entered, where the spec's kernel is a file. */
int submit_to_file(phl_connection *connection, const phl_job_spec *spec, phl_outcome *outcome);
