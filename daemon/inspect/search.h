/* Finding jobs and other outcomes on demand, so that running them costs no bookkeeping. */
#pragma once

#include "daemon/runtime/job/job.h"

typedef void outcome_visitor(struct outcome *outcome, void *context);
typedef void job_visitor(struct job *job, void *context);

/*
 * Visits the next few of the outcomes that exist, final ones too. *cursor starts at 0 and is 0
 * again after the last.
 */
void registry_visit_page(size_t *cursor, outcome_visitor *visit, void *context);

/* Visits all that are jobs. */
void registry_visit(job_visitor *visit, void *context);

/* A new reference to the outcome with that id, or NULL. */
struct outcome *registry_find(phl_id id);

/* Cancels the jobs of an owner that makes none meanwhile. Its client has gone, or the daemon stops.
 */
void registry_cancel_jobs_of(struct owner *owner, bool has_disconnected);

/* Drops the record of a detached job. The caller has a reference, and holds no lock. */
MUST_USE struct error *registry_forget(struct job *job);
