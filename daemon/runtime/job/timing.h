/*
 * Timing jobs and their steps. Reading the clock costs as much as a small job, so only some jobs
 * are timed: those that ask for it, detached ones, and all while a trace runs. The others pay for
 * one branch.
 */
#pragma once

#include "daemon/runtime/job/metadata.h"
#include "daemon/runtime/job/trace_ring.h"

static inline bool job_is_timed(const struct job *job)
{
    return (job->flags | atomic_load_explicit(&trace_mask, memory_order_relaxed)) & JOB_KEEPS_TIMES;
}

/*
 * The worker that controls a timed job calls these: two around each step, and timing_job_ends()
 * before it settles the outcome.
 */
void timing_step_begins(struct job *job);
void timing_step_ended(struct job *job, uint64_t start, uint64_t duration);
void timing_job_ends(struct job *job);

/*
 * These update the times of a job that keeps them. They also serve for steps that ran in a host.
 * `when` is a time on CLOCK_REALTIME.
 */
void timing_note_start(struct job *job, uint64_t when);
void timing_note_step(struct job *job, uint64_t duration);
