/* Timers on the event loop that last until an outcome has stopped. */
#pragma once

#include "daemon/runtime/outcome/outcome.h"

#include <event2/event.h>

struct timer {
    struct outcome *outcome;
    uint64_t nanoseconds; /* the length of the current wait, or of the one that has just ended */
    /*
     * Called on the event loop. Returns how long to wait again, or 0 to stop. It may set `expired`
     * to another function.
     */
    uint64_t (*expired)(struct timer *timer);
    void *context;
    unsigned count; /* for `expired` to use */
};

/* From any thread. Starts a copy of `model` that refers to its outcome. False without memory. */
bool timer_start(struct event_base *loop, const struct timer *model);
