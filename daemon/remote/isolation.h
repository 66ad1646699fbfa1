/*
 * A kept plugin's host serves all sessions of a user, and its pool has a thread for each worker.
 * When long steps have held all of those for some milliseconds, each other session that waits there
 * gets a *spare pool* in the same host, with threads of its own on the cores of `default`. So it
 * keeps the plugin's global variables. Only if the whole host is stopped is it isolated
 * (supervisor.h).
 */
#pragma once

#include "daemon/base/worklist.h"
#include "daemon/runtime/task/flow.h"
#include "daemon/runtime/task/scheduler.h"

#include <event2/event.h>
#include <stdbool.h>

struct host;

/* It is under the host's mutex. */
struct isolation {
    struct event *look;
    bool is_held;  /* the pool of `default` was, at the last look */
    bool is_due;   /* `look` comes soon */
    bool has_news; /* a session may wait that the last move has not seen */

    unsigned spares_used; /* no higher one has been given out */
    struct {
        uint16_t flow;
        uint32_t generation;
    } spares[SPARES_MAX];

    bool is_moving; /* the rest is in use */
    struct work move;
    bool is_stopped;
    size_t room; /* for further hosts */
};

/* How many threads all spare pools of a host have together. */
unsigned isolation_spare_threads(unsigned cpu_slot_count);

/* The executor that a job has in the host. */
static inline uint8_t isolation_executor(const struct isolation *isolation, const struct task *task)
{
    for (unsigned i = 0; unlikely(i < isolation->spares_used); i++)
        if (isolation->spares[i].flow == task->flow &&
            task->placement.executor == SCHEDULER_DEFAULT &&
            isolation->spares[i].generation == flow_generation(task->flow))
            return (uint8_t)(SCHEDULER_FIRST_SPARE + i);
    return task->placement.executor;
}

/* On the event loop. False without memory. */
bool isolation_init(struct host *host);
void isolation_deinit(struct host *host);

/* Under the mutex of a kept plugin's host: a job has come beside another owner's. */
void isolation_watch(struct host *host, unsigned executor);

/* Under the mutex, while `is_held`: a job is about to come, of a flow that has none there. */
void isolation_expect(struct host *host, const struct task *task);
