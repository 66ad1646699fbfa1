/* What all files, waits and transfers of a daemon share. */
#pragma once

#include "daemon/base/worklist.h"
#include "daemon/runtime/sched/executor.h"

#include <event2/event.h>

struct io {
    struct event_base *loop;
    struct executor *executor; /* `default` */
};

/* It takes no descriptor and starts no thread until a transfer needs them. */
void io_init(struct io *io, struct event_base *loop, struct executor *executor);

/* No job or handle is left, and the workers have stopped. Accepts one that is all zeros. */
void io_deinit(struct io *io);

/* The event loop calls this when it has finished outcomes. */
static inline void io_let_run(struct io *io)
{
    defer_run();
    executor_let_run(io->executor);
}
