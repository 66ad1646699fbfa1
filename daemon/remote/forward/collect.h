/*
 * Collecting from a host: taking back its idle cores, serving its messages, retiring the jobs that
 * it has completed, and refilling its window. Workers and the event loop do that. The caller holds
 * no lock, and is between worker_enter() and worker_leave().
 */
#pragma once

#include "daemon/remote/host/host.h"

/* Returns whether any job has ended. */
bool collect_host(struct host *host);

/* The same for a worker that has waited a while for its core. It ends a batch (forward.h). */
bool collect_at_tick(struct host *host);

/* For the event loop, which leaves the collection to the user's thread if the user is large. */
void collect_host_soon(struct host *host);

/* Collects from the job's host, if any. A job that has ended retires even before its completion. */
void messages_collect_job(struct job *job);

/* For a worker that has its core back. The host's new loans go behind the tasks that wait. */
void collect_after_loan(struct host *host, bool was_occupied);
