/* Descriptions of outcomes. Each has copies of its own, since the outcome may go. */
#pragma once

#include "daemon/inspect/message_arena.h"
#include "daemon/inspect/trace.h"
#include "daemon/runtime/outcome/outcome.h"

enum detail {
    DETAIL_STATE,    /* from any thread; the others are for one thread at a time */
    DETAIL_BRIEF,    /* and what it waits for, in words */
    DETAIL_BLOCKERS, /* and as links */
    DETAIL_LINKS,
    DETAIL_LOG, /* and links */
};

enum {
    PAGE_WEIGHT = 1024,
    LINKS_PER_WEIGHT = 16,
    PAGE_LOOKS = 256, /* at the slabs, for a page that would otherwise stay light */
};

/*
 * `is_owner` says that the caller owns the job. It adds 1 to *weight, or more for many links. Both
 * return NULL without memory.
 */
Phlwire__JobInfo *describe_outcome(struct arena *arena, struct outcome *outcome, enum detail detail,
                                   bool is_owner, size_t *weight);
Phlwire__Step *describe_step(struct arena *arena, const struct trace_entry *entry);

/*
 * For the description of a job that has ended, in a trace. A composite is in no trace, so the
 * member that has decided it takes its place in `after`.
 */
void describe_causes(Phlwire__JobInfo *info, const struct job *job);

/* Whether it belongs in a listing. One that is `linked` has all kinds of outcome. */
bool describe_is_listed(struct outcome *outcome, bool linked);
