/* The threads that run blocking kernels. They are not pinned, start when needed, and then stay. */
#pragma once

#include "daemon/core/scheduler.h"

/* Their workers' indexes begin at `first_index`. NULL without memory. */
struct scheduler *blocking_new(unsigned first_index, unsigned most_threads);

/* No job is unfinished. Accepts NULL. */
void blocking_free(struct scheduler *scheduler);
