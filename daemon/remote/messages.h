/* Reading what a host has put into its shared memory. Nonsense there kills the host. */
#pragma once

#include "daemon/remote/window.h"

/*
 * Serves its messages and retires the jobs that it has completed. Returns whether there were any
 * of those. The caller holds no lock, and is between worker_enter() and worker_leave().
 */
bool messages_collect(struct host *host);

/* For the event loop, which leaves that to the thread of a large user. */
void messages_collect_soon(struct host *host);

/* The same as the first for a job's host. If the job has ended, it does not wait to be told. */
void messages_collect_job(struct job *job);

/* Serves the messages alone, under the mutex, which it may let go of meanwhile. */
void messages_serve(struct host *host);

/* The `granted` of a remote kernel. */
void messages_answer_claims(struct job *job);
