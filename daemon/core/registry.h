/* Finding and describing jobs on demand, so that running them costs no bookkeeping. */
#pragma once

#include "daemon/core/job.h"

typedef void job_visitor(struct job *job, void *context);

/*
 * Visits the next page of the jobs that exist, ended ones too. *cursor starts at 0 and is 0 again
 * after the last page.
 */
void registry_visit_page(size_t *cursor, job_visitor *visit, void *context);
void registry_visit(job_visitor *visit, void *context);

/* A new reference to the job or exported outcome with that id, or NULL. */
struct outcome *registry_find(phl_id id);

/* Cancels the owner's jobs. The owner makes no more. */
void registry_cancel_jobs_of(struct owner *owner, const char *why);

/* Drops the record of a detached job, under its domain's lock. */
struct refusal registry_forget(struct domain *domain, struct job *job);

/* One of PHL_WAITING to PHL_ENDED. */
int job_phase(struct job *job);

/* Says in words what a parked job waits for, or nothing if it is not parked. */
void job_explain(struct job *job, char *text, size_t size);
