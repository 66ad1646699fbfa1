/*
 * Notices steps that take long, and says which trusted kernel has crashed the daemon.
 *
 * A worker reads no clock for a step. It only counts its steps, and a host's threads keep their
 * counts in shared memory. The event loop looks for a count that stands still, four times in each
 * `long_step` and at least once a second. So a step's age is counted from the first tick that finds
 * it. The tick stops while all workers sleep and no host has a core.
 *
 * All of this belongs to the event loop.
 */
#pragma once

#include "daemon/io/event/trimmer.h"
#include "daemon/remote/remote.h"

#include <event2/event.h>

struct watchdog {
    const uint64_t *long_step; /* in nanoseconds */
    struct event *tick;        /* pending unless all workers are asleep */
    struct trimmer *trimmer;   /* is told of each tick, since a tick means work */
    struct remote *remote;
    struct work wake_hook;
    uint64_t long_steps; /* so far */
};

/* False without memory. Deinitialise it, after the workers have left, also if this fails. */
bool watchdog_init(struct watchdog *watchdog, struct remote *remote, const uint64_t *long_step,
                   struct trimmer *trimmer);
void watchdog_deinit(struct watchdog *watchdog);

/* Returns a lower bound on how long the job has been in its step if that is too long, or else 0. */
uint64_t watchdog_overdue(struct watchdog *watchdog, phl_id job);

/* Makes a crash of the process write a line that names the kernel and the job. */
void watchdog_report_crashes(void);
