/* The threads that run blocking kernels. They are not pinned, start when needed, and then stay. */
#pragma once

#include "daemon/core/scheduler.h"
#include "daemon/sched/core_source.h"

/* Their workers' indexes begin at `first_index`. NULL without memory. */
struct scheduler *blocking_new(unsigned first_index, unsigned most_threads);

/* For a host. It starts no threads, but asks for one for each step, which then calls the second. */
struct scheduler *blocking_new_on(struct core_source *threads);
void blocking_run_one(struct scheduler *scheduler);

/* No job is unfinished. Accepts NULL. */
void blocking_free(struct scheduler *scheduler);
