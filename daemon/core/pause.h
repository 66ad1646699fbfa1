/*
 * While the daemon is paused, a worker parks each pending job that it was about to step. So a
 * cancel ends that wait like any other, and the schedulers know nothing of it.
 */
#pragma once

#include "daemon/core/job.h"

extern atomic_bool pause_on;

static inline bool pause_is_on(void)
{
    return atomic_load_explicit(&pause_on, memory_order_relaxed);
}

/* Both return whether that is a change. */
bool pause_begin(void);
bool pause_end(void);

/* For the owner of a ready job. Returns true if the job is no longer the caller's. */
bool pause_hold(struct job *job);

/* Takes back the signal that would end the job's pause. False if there is none to take. */
static inline bool pause_withdraw(struct job *job)
{
    return atomic_exchange(&job->paused, false);
}
