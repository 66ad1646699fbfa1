/* What bare.c uses of run.c. */
#pragma once

#include "daemon/core/gate.h"

/* job_run() for any job. */
void job_run_in_full(struct job *job);

static inline void step_begins(struct job *job)
{
    atomic_store_explicit(&job->running, true, memory_order_relaxed);
    worker_enters_kernel(job);
}

static inline void step_ends(struct job *job)
{
    worker_leaves_kernel();
    atomic_store_explicit(&job->running, false, memory_order_relaxed);
}

/* The child's last act. */
static inline void retire_child(struct job *job)
{
    struct job *parent = job->parent;
    atomic_store_explicit(&job->outcome.retired, true, memory_order_release);
    gate_signal(parent, GATE_CHILD, 0);
}
