/* Going over all elements once, with as many helpers as that is worth. */
#pragma once

#include "daemon/runtime/loop/run.h"

/* Makes the pass the run's next stage. `then` follows it unless it fails, and may be NULL. */
phl_step pass_begin(struct run *run, pass_work *work, size_t grain, uint64_t *cost,
                    run_stage *then);

/* One step of a helper. */
phl_step pass_help(phl_job *job);
