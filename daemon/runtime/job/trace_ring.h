/*
 * While a trace runs, each worker records its steps in a ring of its own, which one other thread
 * reads (inspect/trace.h). An entry holds a reference to its job, so recording copies no text. A
 * full ring counts what it loses.
 */
#pragma once

#include "daemon/base/lock.h"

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
    bool is_end; /* the entry is for the job's end, and not for a step */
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

/* Whether the running trace records the ends of jobs too. */
extern atomic_bool trace_takes_ends;

/*
 * Starts recording, under the lock of the workers' list. Returns false without memory, and the ring
 * then counts every entry as lost.
 */
bool trace_ring_open(struct trace_ring *ring);

/* Adds an entry, if the ring takes its kind. Only the ring's worker calls this. */
void trace_ring_append(struct trace_ring *ring, struct trace_entry entry);
