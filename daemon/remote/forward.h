/* Passing the jobs of fenced kernels on to their hosts. */
#pragma once

#include "daemon/runtime/job/kernel.h"
#include "daemon/runtime/task/scheduler.h"

struct host;

extern const struct remote_ops fenced_kernel_ops;

/* It is SCHEDULER_REMOTE. */
extern struct scheduler forwarding_scheduler;

/* The rest is under the host's mutex. */

/* Forwards some of the jobs that waited for room, or many if the host has run out. */
void forward_waiting(struct host *host, bool has_run_out);

/*
 * Until the next call, that host is not told of the records that this thread writes. Accepts NULL.
 */
void forward_hold_back(struct host *host);

/* How many those are so far. */
uint32_t forward_held_back(void);

/* Under the mutex: a window that was full has room again. */
void forward_followers(struct host *host);
