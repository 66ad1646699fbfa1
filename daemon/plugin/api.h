/* Calling a trusted plugin's kernels, with the table through which they call back. */
#pragma once

#include "daemon/core/job.h"

phl_step api_step(struct job *job);
void api_cleanup(struct job *job);
