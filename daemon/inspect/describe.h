/*
 * Describing outcomes and steps for listings and traces. A description is allocated in an arena,
 * with its own copies of all that could go with the outcome.
 */
#pragma once

#include "daemon/inspect/message_arena.h"
#include "daemon/inspect/trace.h"
#include "daemon/runtime/outcome/outcome.h"

/* How much a description says. All but DETAIL_STATE are for one thread at a time. */
enum detail {
    DETAIL_STATE,
    DETAIL_BRIEF,    /* and what the outcome waits for, in words */
    DETAIL_BLOCKERS, /* and what it waits for, as links */
    DETAIL_LINKS,    /* and its dependencies and tickets */
    DETAIL_LOG,      /* and its log */
};

enum {
    /* A listing comes in pages of about this weight, so that others are served in between. */
    PAGE_WEIGHT = 1024,
    LINKS_PER_WEIGHT = 16,
    PAGE_BATCHES = 256, /* the most calls of search_visit_batch() for one page */
};

/*
 * Describes an outcome, and adds 1 to *weight, or more for many links. `is_controlled` says that
 * the outcome is a job which the caller controls. Returns NULL without memory.
 */
Phlwire__JobInfo *describe_outcome(struct message_arena *arena, struct outcome *outcome,
                                   enum detail detail, bool is_controlled, size_t *weight);
/* Describes one entry of a trace. Returns NULL without memory. */
Phlwire__Step *describe_step(struct message_arena *arena, const struct trace_entry *entry);

/*
 * Amends the description of an ended job for a trace. Composites are in no trace, so in `after`
 * each is replaced by the member that decided it.
 */
void describe_causes(Phlwire__JobInfo *info, const struct job *job);

/* Whether an outcome belongs in a listing. Only a `linked` listing has those that are no jobs. */
bool describe_is_listed(struct outcome *outcome, bool linked);
