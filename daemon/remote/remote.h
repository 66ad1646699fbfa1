/*
 * Fenced plugins, which run outside the daemon in host processes. This is the server's interface to
 * them, and all of it is for the event loop. Workers reach hosts through the kernels instead.
 *
 *   program ---- starts ---> launcher -- forks --> monitor -- starts --> host
 *      (or the daemon)          ^ start               | how it ended       ^ jobs, cores
 *                               +------------------ phalansteryd ----------+
 *
 * The daemon keeps the truth: the order of epochs, and the outcomes of clients' jobs. A host runs
 * the same runtime on state that may be lost at any instruction. The daemon trusts nothing that a
 * host writes: it copies each word out before it checks it, and kills a host that writes nonsense.
 *
 * Each folder uses only those below it:
 *
 *   lifecycle/   starting hosts, reading their sockets, ending them and replacing them
 *   lend/        what a worker does while a host has its core
 *   forward/     passing jobs to a host, and collecting them
 *   resources/   the accounts of what a host is given: cores, blocks of the store and limits
 *   host/        a host as data, and the sockets to it, to its monitor and to its launcher
 */
#pragma once

#include "daemon/remote/host/remote_data.h"
#include "daemon/remote/host/trace.h"
#include "daemon/remote/load.h"

/* Call it before any job exists. Returns false without memory. */
bool remote_init(struct remote *remote);

/* Kills every host, and starts no more. */
void remote_stop(struct remote *remote);

/* Runs the loop until all hosts have ended. No reference to a fenced plugin may be left. */
void remote_deinit(struct remote *remote);

/*
 * Takes in what hosts have said, ahead of a request that looks at the daemon's state. It does not
 * wait for the completions of a large user (base/offload.h), or for the end of a flood of reports.
 */
void remote_catch_up(struct remote *remote);

/* Call it after workers have changed their executor. No host begins another step on such a core. */
void remote_review_cpu_slots(struct remote *remote);

/* Counts the values that the user's fenced kernels have made. */
uint64_t remote_count_values(struct remote *remote, const struct user *user);

/* Tells the hosts if a pause has begun or ended. */
void remote_tell_pause(struct remote *remote);

/* The step that a thread of a host is in. The name of its kernel is the daemon's own string. */
struct host_step {
    unsigned worker;
    struct step_snapshot snapshot;
    uint64_t uncounted; /* steps that the worker's own count does not have yet */
    struct step_watch *watch;
};

/*
 * Calls `visit`, under the host's mutex, for each thread that is at work. Returns whether any
 * thread has a core, also between two steps.
 */
bool remote_visit_steps(struct remote *remote,
                        void (*visit)(const struct host_step *step, void *context), void *context);
