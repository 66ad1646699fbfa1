/* What a job does that has been told to stop. */
#pragma once

#include "daemon/core/job.h"
#include "daemon/core/limits.h"

/* A job uses up this share of its grace each time that it is found holding on. */
enum {
    GRACE_LOOKS = 8
};

/* From the least blame to the most. */
enum conduct {
    CONDUCT_NEEDS_WORKER,
    CONDUCT_WAITS, /* by its own choice */
    CONDUCT_RUNS,  /* or has asked for another step since the last look */
};

/* The worst of the job's and its descendants'. */
enum conduct conduct_of(struct job *root);

/* Returns `why`, which says that the job has used up its grace. */
const char *conduct_accuse(char why[LIMIT_MESSAGE / 2], const char *kernel, phl_id job,
                           uint64_t grace);

/* For a job that is stopping. Returns true the first time, when its grace period begins. */
bool conduct_force(struct job *job);

/* Fails a job whose timeout has run out. */
void conduct_time_out(struct job *job);
