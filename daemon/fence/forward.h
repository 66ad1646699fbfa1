/* Passing the jobs of fenced kernels on to their hosts. */
#pragma once

#include "daemon/core/kernel.h"
#include "daemon/core/scheduler.h"

struct host;

extern const struct remote fenced_remote;

/* It is SCHEDULER_REMOTE. */
extern struct scheduler forwarding_scheduler;

/* The rest is under the host's mutex. */

/* Forwards some of the jobs that waited for room, or many if the host has run out. */
void forward_waiting(struct host *host, bool has_run_out);

/* Tells the host what kind an executor is, which some job keeps meanwhile. */
void forward_executor(struct host *host, unsigned index);
