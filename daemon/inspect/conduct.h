/* What a job does that has been told to stop. */
#pragma once

#include "daemon/core/job.h"
#include "daemon/core/limits.h"

/* A job uses up this share of its grace each time that it is found holding on. */
enum {
    GRACE_LOOKS = 8
};

/*
 * Whether the kernel of the job or of a descendant is running, has asked for another step since the
 * last look, or has chosen to wait. It is not to blame for the time that it waits for a worker.
 */
bool conduct_holds_on(struct job *job);

/* Returns `why`, which says that the job has used up its grace. */
const char *conduct_accuse(char why[LIMIT_MESSAGE / 2], const char *kernel, phl_id job,
                           uint64_t grace);

/* For a job that is stopping. Returns true the first time, when its grace period begins. */
bool conduct_force(struct job *job);

/* Fails a job whose timeout has run out. */
void conduct_time_out(struct job *job);
