/* Jobs' timeouts, on the event loop. */
#pragma once

#include "daemon/core/outcome.h"
#include "daemon/sched/executor.h"

#include <event2/event.h>

/* From any thread: fails the outcome with -ETIMEDOUT unless it is final first. 0 or -ENOMEM. */
int timer_start(struct event_base *loop, struct executor *executor, struct outcome *outcome,
                uint64_t nanoseconds);
