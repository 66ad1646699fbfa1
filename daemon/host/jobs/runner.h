/*
 * A *runner* is a thread of a host that runs jobs on a lent core. This module reports its
 * completions, and decides when it gives the core back. Only the runner itself uses its state,
 * except for the CPU timer.
 *
 * Passing a core to the daemon and back costs as much as dozens of small jobs. So a runner keeps
 * its core while it has work. It gives it back after 300 microseconds if it has completions to
 * report, so that the daemon can retire those jobs and forward more, and after 100 if others want
 * the core. The runner whose worker collected last is the first to do so again, since its core has
 * the daemon's data in the cache.
 */
#pragma once

#include "daemon/host/jobs/cpu_timer.h"

struct runner {
    alignas(128) struct lent_core lent;
    struct host_thread *shared;
    unsigned index;
    uint32_t completed;
    uint64_t lent_at, clock;
    unsigned stride, until_clock; /* jobs between two readings of the clock, and until the next */
    bool wants_more;              /* it has asked for a core while giving its own back */

    struct cpu_timer timer;
    bool is_pinned;
    unsigned pinned_sleeps; /* how many more times it will pin itself to sleep */
};

/* NULL in a thread that is no runner. */
extern _Thread_local struct runner *this_runner;

/* Adds a record's slot to this runner's completions. It waits for the daemon if they are full. */
void runner_complete(uint32_t slot);

/*
 * Calls runner_return_if_due() now and then, without reading the clock for every job. It follows
 * each completion, once the successors are scheduled.
 */
void runner_pace(void);

/* Makes this runner give its core back after the current task, if it has kept it long enough. */
void runner_return_if_due(uint64_t now);

/* For a core_source. Makes a runner without work give its core back, unless it may as well wait. */
void runner_idle(struct core_source *source, uint64_t now, uint64_t idle_ns);

/* This runner's index plus one if it is in a kernel, and otherwise 0. Safe in a signal handler. */
uint32_t runner_in_kernel(void);
