/* Calling a trusted plugin's kernels, with the table through which they call back. */
#pragma once

#include "daemon/core/job.h"

extern const struct phl_api api_table;

void api_cleanup(struct job *job);
