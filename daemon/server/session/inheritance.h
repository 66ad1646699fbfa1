/*
 * When a user's priorities are spread (inspect/priority.h): shortly after a submit, while any job
 * has a priority that matters for it. That takes at most a tenth of the time of one thread.
 */
#pragma once

#include "daemon/server/session/server.h"

#include <stdatomic.h>

struct inheritance {
    /* Counts the jobs that concern it. They had all ended when the second was last set to this. */
    _Atomic uint64_t noted, cleared;
    atomic_bool is_due;

    /* The event loop's. */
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

/* The rest is for any thread. */

/* A job has been built of which priority_may_propagate() is true. */
static inline void inheritance_note(struct inheritance *inheritance)
{
    atomic_fetch_add(&inheritance->noted, 1);
}

/* Follows the building of jobs. */
static inline void inheritance_check(struct inheritance *inheritance)
{
    if (unlikely(atomic_load(&inheritance->noted) != atomic_load(&inheritance->cleared)) &&
        !atomic_load(&inheritance->is_due) && !atomic_exchange(&inheritance->is_due, true))
        event_active(inheritance->timer, EV_READ, 0);
}
