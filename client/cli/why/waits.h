/* Explains why an outcome is waiting: finds the roots of its wait, or a deadlock. */
#pragma once

#include "client/cli/why/explanation.h"

/* `subject` is waiting or stopping. The caller frees the result. */
explanation *waits_explain(const daemon_state *daemon, const phl_job_info *subject);
