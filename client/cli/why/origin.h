/* Explains why an outcome failed or was canceled, by following the error back to its origin. */
#pragma once

#include "client/cli/why/explanation.h"

/* `subject` has an error. The caller frees the result. */
explanation *origin_explain(const daemon_state *daemon, const phl_job_info *subject);
