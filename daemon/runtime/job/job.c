#include "daemon/runtime/job/job.h"

#include "daemon/base/limits.h"

#include <stdio.h>

COLD_PATH phl_step job_fail(struct job *job, struct error *error)
{
    if (error_outranks(error, job->error)) {
        struct error *weaker = job->error;
        job->error = error;
        error = weaker;
    }
    error_unref(error);
    return PHL_ERROR;
}

void job_refuse(struct job *job, int code, const char *format, ...)
{
    debug_assert(job_state(job) <= JOB_QUEUED);
    if (outcome_state(&job->outcome) != PHL_PENDING)
        return;
    char why[LIMIT_MESSAGE];
    va_list values;
    va_start(values, format);
    (void)vsnprintf(why, sizeof why, format, values);
    va_end(values);
    outcome_fail_with(&job->outcome,
                      outcome_error(&job->outcome, code, "the job is refused: %s", why));
}

COLD_PATH void job_refuse_for(struct job *job, struct error *error)
{
    job_refuse(job, error->code, "%s", error->message);
    error_unref(error);
}
