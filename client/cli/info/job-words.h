/* Parts of a job's description in words. The caller makes each safe, and frees it. */
#pragma once

#include <phalanstery/inspect.h>

/* "3/10", "3" or "-" */
char *words_progress(const phl_job_info *info);

/* The message, and where it began unless that is `own`. */
char *words_error(const phl_error *error, phl_id own);

/* Its long step, its error, what it waits for, or "-". */
char *words_detail(const phl_job_info *info);

/* What it is, and what it is doing now. */
char *words_activity(const phl_job_info *info);
