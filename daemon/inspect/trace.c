#include "daemon/inspect/trace.h"

#include "daemon/runtime/job/worker.h"

#include <errno.h>
#include <stdlib.h>

static void open_ring_of(struct worker_state *worker, void *has_memory)
{
    if (!trace_ring_open(&worker->trace))
        *(bool *)has_memory = false;
}

bool trace_start(bool ends_too)
{
    bool has_memory = true;
    trace_discard();
    /* In this order, so that a worker which is just starting is visited or joins by itself. */
    atomic_store(&trace_takes_ends, ends_too);
    atomic_store(&trace_mask, UINT8_MAX);
    workers_visit(open_ring_of, &has_memory);
    if (!has_memory)
        trace_discard();
    return has_memory;
}

static void close_ring(struct worker_state *worker, void *context)
{
    (void)context;
    lock_take(&worker->trace.lock);
    worker->trace.takes_steps = worker->trace.takes_ends = false;
    lock_drop(&worker->trace.lock);
}

void trace_stop(void)
{
    atomic_store(&trace_mask, 0);
    workers_visit(close_ring, NULL);
}

struct trace_reader {
    struct trace_entry *entries;
    size_t count, most;
    size_t rings_left; /* that had entries when they were counted */
    uint64_t lost;
};

static void count_ring(struct worker_state *worker, void *context)
{
    lock_take(&worker->trace.lock);
    ((struct trace_reader *)context)->rings_left += worker->trace.count > 0;
    lock_drop(&worker->trace.lock);
}

static void take_from_ring(struct worker_state *worker, void *context)
{
    struct trace_reader *reader = context;
    struct trace_ring *ring = &worker->trace;
    size_t room = reader->most - reader->count;
    lock_take(&ring->lock);
    if (ring->count > 0 && reader->rings_left > 1) {
        room = (room + reader->rings_left - 1) / reader->rings_left;
        reader->rings_left--;
    }
    for (; ring->count > 0 && room > 0; ring->count--, room--)
        reader->entries[reader->count++] = ring->entries[ring->first++ % TRACE_ENTRIES];
    reader->lost += ring->lost;
    ring->lost = 0;
    lock_drop(&ring->lock);
}

size_t trace_take(struct trace_entry *entries, size_t most, uint64_t *lost)
{
    struct trace_reader reader = {.entries = entries, .most = most};
    workers_visit(count_ring, &reader);
    workers_visit(take_from_ring, &reader);
    *lost += reader.lost;
    /* An end is recorded a moment early, so that whoever has heard of it finds it here. */
    for (size_t i = 0; i < reader.count; i++)
        for (unsigned tries = 0;
             entries[i].is_end && !(outcome_word(&entries[i].job->outcome) & OUTCOME_STOPPED);)
            lock_back_off(&tries);
    return reader.count;
}

/* Once a ring is closed, its worker touches only the lock, the flags and `lost`. */
static void empty_ring(struct worker_state *worker, void *context)
{
    (void)context;
    struct trace_ring *ring = &worker->trace;
    for (size_t i = 0; i < ring->count; i++)
        outcome_unref(&ring->entries[(ring->first + i) % TRACE_ENTRIES].job->outcome);
    free(ring->entries);
    lock_take(&ring->lock);
    ring->entries = NULL;
    ring->first = ring->count = ring->lost = 0;
    lock_drop(&ring->lock);
}

void trace_discard(void)
{
    trace_stop();
    workers_visit(empty_ring, NULL);
}
