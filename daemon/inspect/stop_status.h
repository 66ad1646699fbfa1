/* What a job does that has been told to stop. */
#pragma once

#include "daemon/base/limits.h"
#include "daemon/runtime/job/lifecycle.h"

/* A job uses up this share of its grace each time that it is found holding on. */
enum {
    GRACE_LOOKS = 8
};

/* The worst of the job's and its descendants'. */
enum stop_status stop_status_of(struct job *root);

/* Returns `why`, which says that the job has used up its grace. */
const char *stop_status_describe_overdue(char why[LIMIT_MESSAGE / 2], const char *kernel,
                                         phl_id job, uint64_t grace);

/* Fails a job whose timeout has run out. */
void job_time_out(struct job *job);
