/*
 * Passing the jobs of fenced kernels on to their hosts.
 *
 * Passing a core to a host and back costs as much as dozens of small jobs, so dependent jobs must
 * not take that way one by one. A job goes to its host as soon as all that is ahead of it has
 * retired or has gone to the same host (frontier.h). Each owner has room for WINDOW_JOBS records
 * there, which is refilled as they complete. These jobs wait in the daemon until they are ready,
 * and so cost a switch each if they form a chain:
 *
 * - one behind a job of another plugin, a client's lease or a transfer;
 * - one with a lazy access, or an access to a partitioned, unconstructed or failed value;
 * - one that blocks, prefers a node, or runs under the debug scheduler;
 * - one of a single-threaded plugin (supervisor.h).
 *
 * A single-threaded host gets its ready jobs in a *batch*. No job may be stuck behind a long one,
 * so those that have not started by the first tick or the end of the loan are taken back, for any
 * host to run. A batch is twice as large as the last if that was run whole, and otherwise half of
 * what was run. So hosts take long jobs one by one.
 */
#pragma once

#include "daemon/remote/host/host.h"

extern const struct remote_ops fenced_kernel_ops;

/* The scheduler with the index SCHEDULER_REMOTE. */
extern struct scheduler forwarding_scheduler;

/*
 * Holds back the records that this thread writes for the host, which may be NULL, until the next
 * call. That call shows them to the host all at once. The caller does not hold the mutex.
 */
void forward_hold_back(struct host *host);

/* Returns how many records this thread is holding back. */
uint32_t forward_held_back(void);

struct replica;

/* On the event loop. Makes a single-threaded host the replica's, and has it take waiting jobs. */
void forward_to_new_host(struct replica *replica, struct host *host);

/* Under the host's mutex */

/* Takes back what a single-threaded host has not started of its batch, but for the first job. */
void forward_end_batch(struct host *host);

/* Forwards some of the ready jobs that have waited for room, or many if the host has run out. */
void forward_waiting(struct host *host, bool has_run_out);

/* Forwards the jobs that would have gone early if the window had not been full. */
void forward_followers(struct host *host);
