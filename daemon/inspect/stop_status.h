/* Timeouts and grace periods: whether a job that was told to stop is delaying that itself. */
#pragma once

#include "daemon/base/limits.h"
#include "daemon/runtime/job/lifecycle.h"

/* A grace period is checked so many times. Each check that finds the job at fault counts. */
enum {
    GRACE_CHECKS = 8
};

/* The worst stop status of a job and its descendants. */
enum stop_status stop_status_of(struct job *root);

/* Writes into `why` that the job has used up its grace period, and returns `why`. */
const char *stop_status_describe_overdue(char why[LIMIT_MESSAGE / 2], const char *kernel,
                                         phl_id job, uint64_t grace);

/* Fails a job whose timeout has run out. */
void job_time_out(struct job *job);
