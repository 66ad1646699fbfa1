/*
 * Timeouts, and what becomes of a kernel that has been told to stop and does not. After the grace
 * period a fenced one's host is killed. Nothing can stop a trusted one, which is only logged.
 */
#pragma once

#include "daemon/fence/fence.h"

/* From any thread: fails the job with -ETIMEDOUT unless it is final by then. 0 or -ENOMEM. */
int grace_after_timeout(struct fence *fence, struct outcome *job, uint64_t nanoseconds);

/* For a job that has been canceled by force. 0 or -ENOMEM. */
int grace_begin(struct fence *fence, struct job *job);

/*
 * The grace period has passed since the owner's client went away. Kills the hosts in which its jobs
 * go on, unless that would fail a job that somebody still wants.
 */
void grace_end_for_orphans(struct fence *fence, const struct owner *owner);
