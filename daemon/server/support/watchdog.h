/* Notices steps that take long, and says which trusted kernel has crashed the daemon. */
#pragma once

#include "daemon/io/event/trimmer.h"
#include "daemon/remote/remote.h"

#include <event2/event.h>

struct watchdog {
    const uint64_t *long_step; /* in nanoseconds */
    struct event *tick;        /* pending unless all workers are asleep */
    struct trimmer *trimmer;   /* hears of each tick, since that means work */
    struct remote *remote;
    struct work wake_hook;
    uint64_t long_steps; /* so far */
};

/* False without memory. Deinitialise it, after the workers have left, also if this fails. */
bool watchdog_init(struct watchdog *watchdog, struct remote *remote, const uint64_t *long_step,
                   struct trimmer *trimmer);
void watchdog_deinit(struct watchdog *watchdog);

/* At least how long the job has been in its step, if that is too long, and otherwise 0. */
uint64_t watchdog_overdue(struct watchdog *watchdog, phl_id job);

/* For the whole process. */
void watchdog_report_crashes(void);
