/* The threads of a host that run kernels, one for each lane. */
#pragma once

#include "daemon/host/tenant.h"

/* `wanted` is as in the lane. 0 or a negative errno. */
int runner_start(uint32_t lane, uint32_t wanted);

/* If this thread is in a kernel, its lane plus one, and otherwise 0. Safe in a signal handler. */
uint32_t runner_lane_in_kernel(void);
