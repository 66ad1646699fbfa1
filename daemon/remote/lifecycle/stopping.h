/*
 * Jobs in a host that have been told to stop. A thread cannot be killed alone, so a job that does
 * not stop costs its whole host, and that fails other jobs too. So the grace period counts only the
 * kernel's own delay. The event loop asks the host about each such job eight times in a period. A
 * check counts against the job if the job or a descendant is in a step, asks for another or is in a
 * wait of its own choice, or if the host does not answer.
 *
 * After a timeout or a forced cancel, the eighth such check kills the host. In other cases no job
 * that somebody still wants may be harmed, so the host *drains*: another takes the jobs that have
 * not started, and it is killed when no wanted job is left in it that could ever end. That begins
 * one grace period after the end of a session, and three after an ordinary cancel. After such a
 * cancel only computing counts, since nothing else costs a core.
 *
 * All of this is for the event loop.
 */
#pragma once

#include "daemon/remote/host/host.h"

/* Returns false without memory. Call stopping_deinit() in either case, after control_close(). */
bool stopping_init(struct host *host);
void stopping_deinit(struct host *host);

/* Begins the grace period of a job that is stopped by force. Returns false if it is in no host. */
bool stopping_add_job(struct job *job);

/* Begins that of a child which the host has named. The numbers need not be valid. */
void stopping_add_child(struct host *host, phl_id id, uint64_t kernel_number);

/* Has another host take this one's place, and retires it when its started jobs have ended. */
void stopping_replace(struct host *host);

/* Call it when a grace period has passed since the owner's client went away. */
void stopping_evict(struct remote *remote, const struct owner *owner);
