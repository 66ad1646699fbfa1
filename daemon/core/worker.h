/*
 * What a thread that runs jobs keeps to itself, so that ending a job touches nothing shared: the
 * history of the jobs that it ended, and a tally that it reports to their owner in batches.
 */
#pragma once

#include "daemon/core/job.h"

struct tally {
    struct owner *owner; /* NULL when there is nothing to report */
    struct module *module;
    unsigned count;
    unsigned batch;
    const struct owner *batch_for; /* only compared: it may be gone */
};

extern _Thread_local struct tally tally;

/* Another owner's job may run for long, and this owner should not wait for it. */
static inline void worker_job_begins(const struct job *job)
{
    if (tally.owner && tally.owner != job->owner)
        worker_pause();
}

/* Takes over the reference that a client's job has to itself. */
void worker_job_ended(struct job *job);
