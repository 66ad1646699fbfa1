/* Describes a job in words. The caller frees each result, and escapes it before printing. */
#pragma once

#include <phalanstery/inspect.h>

/* "3/10", "3" or "-" */
char *words_progress(const phl_job_info *info);

/* Returns the error's message, and names its origin unless that is the outcome `own`. */
char *words_error(const phl_error *error, phl_id own);

/* Returns the column DETAIL: the job's long step, its error, what it waits for, or "-". */
char *words_detail(const phl_job_info *info);

/* Returns the job's name and what it is doing now, as in "nap is running". */
char *words_activity(const phl_job_info *info);
