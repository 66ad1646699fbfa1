/* The table through which kernels call the runtime, in the daemon and in hosts alike. */
#pragma once

#include "daemon/runtime/job/job.h"

extern const struct phl_api api_table;

/* For plugin_init(): a kernel that runs in this process. */
extern const struct kernel api_kernel_model;
