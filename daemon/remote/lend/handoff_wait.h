/* A worker's wait for a host's thread, which its executor may cut short for an urgent task. */
#pragma once

#include "daemon/host/protocol/handoff.h"
#include "daemon/workers/worker_threads.h"

struct handoff_wait {
    struct work interrupt;
    struct handoff *handoff;
    _Atomic uint32_t *recall;  /* or NULL */
    _Atomic uint64_t deadline; /* for turn_await() */
};

static inline void handoff_wait_interrupt(struct work *work)
{
    struct handoff_wait *wait = container_of(work, struct handoff_wait, interrupt);
    if (wait->recall)
        atomic_fetch_or(wait->recall, RECALL_SOON);
    atomic_store(&wait->deadline, 0);
    shared_futex_wake(&wait->handoff->word);
}

static inline void handoff_wait_init(struct handoff_wait *wait, struct handoff *handoff,
                                     _Atomic uint32_t *recall)
{
    *wait = (struct handoff_wait){{.run = handoff_wait_interrupt}, handoff, recall, 0};
}

/* cpu_slot_set_interrupt(NULL) follows the last of these. */
static inline void handoff_wait_until(struct handoff_wait *wait, uint64_t deadline)
{
    atomic_store_explicit(&wait->deadline, deadline, memory_order_relaxed);
    cpu_slot_set_interrupt(&wait->interrupt);
}
