/*
 * A pass goes over all of a loop's elements once. If the cost that the job has measured makes it
 * worth while, the job spawns a child as a helper for each further worker.
 */
#pragma once

#include "daemon/runtime/loop/run.h"

/* Makes a pass the run's next stage. `then` follows unless it fails, and may be NULL. */
phl_step pass_begin(struct run *run, pass_work *work, size_t grain, uint64_t *cost,
                    run_stage *then);

/* Runs one step of a helper. */
phl_step pass_help(phl_job *job);
