/* Calling a trusted plugin's kernels, with the table through which they call back. */
#pragma once

#include "daemon/core/job.h"

extern const struct phl_api api_table;

void api_cleanup(struct job *job);

/* Spawns a plugin's child again with its spec in this version's layout. Hosts use it too. */
int api_spawn_other_size(phl_job *face, const phl_job_spec *spec, phl_outcome *outcome);
