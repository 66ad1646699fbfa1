/*
 * A trace is a ring of entries for each worker, which that worker fills and one other thread reads.
 * An entry holds a reference to its job, so recording copies no text. A full ring counts its
 * losses.
 */
#pragma once

#include "daemon/core/lock.h"

#include <stddef.h>
#include <stdint.h>

struct job;

enum {
    TRACE_ENTRIES = 1 << 17
};

struct trace_entry {
    struct job *job;
    uint64_t start, duration;
    uint32_t worker;
    bool is_end; /* of the job, and no step */
};

/* All zeros records nothing. The lock guards the rest. */
struct trace_ring {
    struct lock lock;
    bool takes_steps, takes_ends;
    struct trace_entry *entries;
    size_t first, count;
    uint64_t lost;
};

/* All ones while a trace runs, and else zero. */
extern _Atomic uint8_t trace_mask;

static inline bool trace_is_running(void)
{
    return atomic_load_explicit(&trace_mask, memory_order_relaxed);
}

/* For a worker, and the first as it enters, under the lock of the workers' list. */
void trace_join(void);
void trace_step(struct job *job, uint64_t start, uint64_t duration);
void trace_end(struct job *job);

/* The rest is for the reader. */

/* Drops what an earlier trace has left. 0 or -ENOMEM. */
int trace_start(bool ends_too);
void trace_stop(void);

/*
 * Takes up to `most` entries, from all workers alike, and adds their losses to *lost. The caller
 * gets the references. The job of an end has stopped.
 */
size_t trace_take(struct trace_entry *entries, size_t most, uint64_t *lost);

/* Stops, and frees all. It comes before any worker leaves. */
void trace_discard(void);
