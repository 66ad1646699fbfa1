/*
 * The scheduler for blocking kernels. Its threads are not pinned, start when needed, and then stay.
 *
 * Each user may occupy `per_user` threads, whatever other users do. A flow that occupies none gets
 * one beyond that number, so that it need not wait for its user's other sessions either.
 */
#pragma once

#include "daemon/runtime/sched/core_source.h"
#include "daemon/runtime/task/scheduler.h"

/* The most threads that one user can occupy, with those beyond `per_user`. */
static inline unsigned blocking_most_for_user(unsigned per_user)
{
    return 2 * per_user;
}

/* Its threads get worker indexes from `first_index` on. Returns NULL without memory. */
struct scheduler *blocking_new(unsigned first_index, unsigned per_user);

/* How many threads it has started. */
unsigned blocking_thread_count(struct scheduler *scheduler);

/*
 * Makes the scheduler of a host, which starts no threads. It asks `threads` for one for each step,
 * and the thread that comes calls blocking_run_one(). Returns NULL without memory.
 */
struct scheduler *blocking_new_on(struct core_source *threads);
void blocking_run_one(struct scheduler *scheduler);

/* Joins the threads. All jobs must have ended. Accepts NULL. */
void blocking_free(struct scheduler *scheduler);
