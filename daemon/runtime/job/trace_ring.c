#include "daemon/runtime/job/trace_ring.h"

#include "daemon/runtime/job/job.h"

#include <stdlib.h>

_Atomic uint8_t trace_mask;
atomic_bool trace_takes_ends;

void trace_ring_append(struct trace_ring *ring, struct trace_entry entry)
{
    lock_take(&ring->lock);
    bool wanted = entry.is_end ? ring->takes_ends : ring->takes_steps;
    if (wanted && ring->entries && ring->count < TRACE_ENTRIES) {
        outcome_ref(&entry.job->outcome);
        ring->entries[(ring->first + ring->count++) % TRACE_ENTRIES] = entry;
    } else {
        ring->lost += wanted;
    }
    lock_drop(&ring->lock);
}

bool trace_ring_open(struct trace_ring *ring)
{
    struct trace_entry *entries =
        ring->entries ? ring->entries : malloc(TRACE_ENTRIES * sizeof *entries);
    lock_take(&ring->lock);
    ring->entries = entries;
    ring->takes_steps = true;
    ring->takes_ends = atomic_load(&trace_takes_ends);
    lock_drop(&ring->lock);
    return entries;
}
