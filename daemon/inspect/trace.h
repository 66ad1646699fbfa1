/* Starting, reading and stopping a trace of the workers. One thread at a time calls these. */
#pragma once

#include "daemon/runtime/job/trace_ring.h"

/* The rest is for the reader. */

/* Drops what an earlier trace has left. False without memory. */
bool trace_start(bool ends_too);
void trace_stop(void);

/*
 * Takes up to `most` entries, from all workers alike, and adds their losses to *lost. The caller
 * gets the references. The job of an end has stopped.
 */
size_t trace_take(struct trace_entry *entries, size_t most, uint64_t *lost);

/* Stops, and frees all. It comes before any worker leaves. */
void trace_discard(void);
