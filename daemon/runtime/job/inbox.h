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
    _Atomic uint32_t *unread; /* nonzero once a command has been sent */
    void (*read)(void);       /* reads the commands, and clears `unread` unless more have come */
};

extern struct inbox inbox;

static inline void inbox_check(void)
{
    if (unlikely(atomic_load_explicit(inbox.unread, memory_order_acquire)))
        inbox.read();
}
