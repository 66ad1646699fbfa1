/* Timers on the event loop that last until an outcome has stopped. */
#pragma once

#include "daemon/runtime/outcome/outcome.h"

#include <event2/event.h>

struct timer {
    struct outcome *outcome;
    uint64_t nanoseconds; /* of the wait that is running, or has just run out */
    /* Returns how long to wait again, or 0 for no longer. It may replace itself. */
    uint64_t (*expired)(struct timer *timer);
    void *context;
    unsigned count; /* for `expired` to use */
};

/* From any thread. Copies the model. False without memory. */
bool timer_start(struct event_base *loop, const struct timer *model);
