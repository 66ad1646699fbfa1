/* What all waits, files and transfers of a process share. */
#pragma once

#include "daemon/base/worklist.h"
#include "daemon/runtime/sched/executor.h"

#include <event2/event.h>

struct io {
    struct event_base *loop;
    struct executor *executor; /* `default` */
};

/* The event loop calls this after it has finished outcomes, to run what they made ready. */
static inline void io_let_run(struct io *io)
{
    defer_run();
    executor_let_run(io->executor);
}
