/*
 * Jobs in a host that have been told to stop. A thread cannot be killed alone, so one that does not
 * stop costs its whole host. The event loop asks after each eight times in a grace period, and
 * kills at the eighth time that it holds on, or that the host gives no answer.
 */
#pragma once

#include "daemon/fence/fence.h"

struct host;

/* Begins the grace period of a job that is stopping. False if it is in no host. */
bool stopping_add_job(struct job *job);

/* The same for a child that its host has named. Any numbers will do. */
void stopping_add_child(struct host *host, phl_id id, uint64_t kernel_number);

/*
 * The grace period has passed since the owner's client went away. Kills the hosts in which its jobs
 * go on, unless that would fail a job that somebody still wants.
 */
void stopping_evict(struct fence *fence, const struct owner *owner);

/* After control_close(). */
void stopping_clear(struct host *host);
