/* Copying a job's first buffer to its second, in steps of about a millisecond. */
#pragma once

#include "daemon/runtime/job/job.h"

/* The job's state block. */
struct copy {
    size_t done;
    struct error *error; /* of the target's resize */
    bool has_begun;
};

/* Takes one step of the copy. After PHL_ERROR the caller owns `error`, and must fail the job. */
phl_step copy_step(struct job *job);
