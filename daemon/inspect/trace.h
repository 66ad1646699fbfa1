/*
 * Starting, reading and stopping a trace. Each worker records into a ring of its own
 * (runtime/job/trace_ring.h). One thread at a time calls these.
 */
#pragma once

#include "daemon/runtime/job/trace_ring.h"

/* Drops any earlier trace, and records steps and perhaps ends. Returns false without memory. */
bool trace_start(bool ends_too);
void trace_stop(void);

/*
 * Takes up to `most` entries, evenly from all workers, and adds the number that were lost to *lost.
 * The caller gets the entries' references to their jobs. If an entry is an end, its job has
 * stopped.
 */
size_t trace_take(struct trace_entry *entries, size_t most, uint64_t *lost);

/* Stops the trace and frees its entries. It must be called before any worker leaves. */
void trace_discard(void);
