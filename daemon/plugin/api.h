/* The table through which kernels call the runtime, in the daemon and in hosts alike. */
#pragma once

#include "daemon/core/job.h"

extern const struct phl_api api_table;

void api_cleanup(struct job *job);
