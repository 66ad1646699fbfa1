/*
 * The table through which kernels call the runtime, in the daemon and in hosts alike. A plugin
 * exports one descriptor and calls only through this table. So it links against nothing, and both
 * can grow by appending. <phalanstery/plugin.h> describes the calls.
 */
#pragma once

#include "daemon/runtime/job/job.h"

extern const struct phl_api api_table;

/* The model for plugin_init() of a kernel that runs in this process. */
extern const struct kernel api_kernel_model;
