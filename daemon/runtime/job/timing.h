/*
 * Reading the clock costs as much as a small job, so only some jobs are timed: those that ask for
 * it, detached ones, and all while a trace runs. The others pay for one branch.
 */
#pragma once

#include "daemon/runtime/job/metadata.h"
#include "daemon/runtime/job/trace_ring.h"

static inline bool job_is_timed(const struct job *job)
{
    return (job->flags | atomic_load_explicit(&trace_mask, memory_order_relaxed)) & JOB_KEEPS_TIMES;
}

/* The owner of a timed job calls these, on a worker, and the last before it settles the outcome. */
void timing_step_begins(struct job *job);
void timing_step_ended(struct job *job, uint64_t start, uint64_t duration);
void timing_job_ends(struct job *job);

/* What the first two note in a job that keeps its times. `when` is on CLOCK_REALTIME. */
void timing_note_start(struct job *job, uint64_t when);
void timing_note_step(struct job *job, uint64_t duration);
