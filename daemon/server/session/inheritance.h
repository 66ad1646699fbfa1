/*
 * Decides when the pass of inspect/priority.h propagates a user's priorities. It runs a millisecond
 * after a submit, and only while some job has a priority that matters for it. It takes at most a
 * tenth of one thread's time.
 */
#pragma once

#include "daemon/server/session/server.h"

#include <stdatomic.h>

struct inheritance {
    /*
     * `noted` counts the jobs whose priority may propagate. `cleared` is what it was at the start
     * of the last pass that found none of them left.
     */
    _Atomic uint64_t noted, cleared;
    atomic_bool is_due;

    /* These belong to the event loop. */
    struct server *server;
    uint32_t uid;
    /* Queues `item` on a thread if the pass could take long. False if the loop is to run it. */
    bool (*offload)(struct inheritance *inheritance);
    struct event *timer;
    struct workqueue_item item;
    bool is_running;
    uint64_t not_before;
};

/* False without memory. Deinitialise it either way. */
bool inheritance_init(struct inheritance *inheritance, struct server *server, uint32_t uid,
                      bool (*offload_pass)(struct inheritance *inheritance));
void inheritance_deinit(struct inheritance *inheritance);

/* The functions below are for any thread. */

/* Counts a new job for which priority_may_propagate() is true. */
static inline void inheritance_note(struct inheritance *inheritance)
{
    atomic_fetch_add(&inheritance->noted, 1);
}

/* Schedules a pass if one is needed. It is called after jobs have been built. */
static inline void inheritance_check(struct inheritance *inheritance)
{
    if (unlikely(atomic_load(&inheritance->noted) != atomic_load(&inheritance->cleared)) &&
        !atomic_load(&inheritance->is_due) && !atomic_exchange(&inheritance->is_due, true))
        event_active(inheritance->timer, EV_READ, 0);
}
