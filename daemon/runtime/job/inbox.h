/*
 * In a host, cancels and pauses come as commands from the daemon. Whoever is about to act on the
 * state of a job first reads the commands that have been sent, so that each takes effect at once.
 * The daemon's own inbox is always empty.
 */
#pragma once

#include "daemon/base/hints.h"

#include <stdatomic.h>
#include <stdint.h>

struct inbox {
    _Atomic uint32_t *unread; /* it rises after a command is sent */
    void (*read)(void);       /* clears that, unless it has risen meanwhile */
};

extern struct inbox inbox;

static inline void inbox_check(void)
{
    if (unlikely(atomic_load_explicit(inbox.unread, memory_order_acquire)))
        inbox.read();
}
