/*
 * Outcomes that the event loop finishes: timers, and the readiness of descriptors. Any thread may
 * make one. A wait that nobody refers to any more is canceled.
 */
#pragma once

#include "daemon/io/event/fd_watch.h"
#include "daemon/io/event/io_context.h"
#include "daemon/runtime/outcome/future.h"

/* Part of an object that keeps a descriptor open for the waits on it. */
struct waitable {
    struct fd_watches watches;
    /* Called once for each wait_for_fd(), even one that fails, when it no longer needs the fd. */
    void (*release)(struct waitable *waitable);
};

struct fd_wait_spec {
    struct io *io;
    uint32_t uid;
    int fd;
    uint32_t events;  /* PHL_READABLE, PHL_WRITABLE or both */
    const char *noun; /* as in "a pipe" */
    bool is_always_ready;
};

/* Both of these return the caller's reference to a new outcome, or NULL without memory. */
struct outcome *wait_for_time(struct io *io, uint64_t nanoseconds, struct future_spec from);
struct outcome *wait_for_fd(struct waitable *waitable, struct fd_wait_spec spec,
                            struct future_spec from);

/* What an outcome of PHL_KIND_READINESS waits for, as in "a pipe to be readable". */
const char *wait_describe(struct outcome *outcome);
