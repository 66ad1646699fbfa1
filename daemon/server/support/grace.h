/*
 * Timeouts, and what becomes of a kernel that has been told to stop and does not. After the grace
 * period a fenced one's host is killed. Nothing can stop a trusted one, which is only logged.
 */
#pragma once

#include "daemon/remote/remote.h"

/*
 * From any thread: fails the job with -ETIMEDOUT unless it is final by then, and then begins its
 * grace period. False without memory.
 */
bool grace_after_timeout(struct remote *remote, struct outcome *job, uint64_t nanoseconds);

/* Begins the grace period of a job that has been canceled by force. False without memory. */
bool grace_begin(struct remote *remote, struct job *job);
