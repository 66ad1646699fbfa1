/* How a worker runs the steps of fenced kernels. */
#pragma once

#include "daemon/core/kernel.h"

extern const struct remote fenced_remote;
