/*
 * Finding jobs and other outcomes on demand, so that running them costs no bookkeeping. Outcomes
 * live in slabs, which any thread can walk while workers allocate and free.
 *
 * A search by id or by owner passes over most slabs. Each slab has a Bloom filter of the blocks of
 * ids that were made in it, and each owner has one of its own blocks (base/id.h). Only an id that
 * no filter has, such as a child's, takes a look at every object.
 */
#pragma once

#include "daemon/runtime/job/job.h"

typedef void outcome_visitor(struct outcome *outcome, void *context);
typedef void job_visitor(struct job *job, void *context);

/*
 * Visits the next few of the outcomes that exist, final ones too. *cursor starts at 0 and is 0
 * again after the last.
 */
void search_visit_batch(size_t *cursor, outcome_visitor *visit, void *context);

/* Visits all jobs, final ones too. */
void search_visit(job_visitor *visit, void *context);

/* Returns a new reference to the outcome with that id, or NULL. */
struct outcome *search_find(phl_id id);

/*
 * Cancels an owner's jobs, because its client has disconnected or else because the daemon is
 * stopping. The owner must submit none meanwhile.
 */
void search_cancel_jobs_of(struct owner *owner, bool has_disconnected);

/* Drops the record of a detached job. The caller has a reference, and holds no lock. */
MUST_USE struct error *search_forget(struct job *job);
