/*
 * The threads that run blocking kernels. They are not pinned, start when needed, and then stay.
 *
 * Each user may hold a set number, whatever other users do. A flow that holds none gets one beyond
 * that, so that it need not wait for its user's other sessions either.
 */
#pragma once

#include "daemon/runtime/sched/core_source.h"
#include "daemon/runtime/task/scheduler.h"

static inline unsigned blocking_most_for_user(unsigned per_user)
{
    return 2 * per_user;
}

/* Their workers' indexes begin at `first_index`. NULL without memory. */
struct scheduler *blocking_new(unsigned first_index, unsigned per_user);

/* How many have been started. */
unsigned blocking_thread_count(struct scheduler *scheduler);

/* For a host. It starts no threads, but asks for one for each step, which then calls the second. */
struct scheduler *blocking_new_on(struct core_source *threads);
void blocking_run_one(struct scheduler *scheduler);

/* No job is unfinished. Accepts NULL. */
void blocking_free(struct scheduler *scheduler);
