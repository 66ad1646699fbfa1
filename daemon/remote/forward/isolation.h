/*
 * Keeping one session's long steps from holding up the others in a kept plugin's host.
 *
 * That host serves all sessions of a user, and its pool has a thread for each worker. When long
 * steps have held all of those for some milliseconds, each other session that waits there gets a
 * *spare pool* in the same host: one more scheduler, with threads of its own on the cores of
 * `default`. Another host would be simpler, but would lack the global variables that the session's
 * earlier jobs have set. A session gets one only if the whole process is stopped (supervisor.h).
 */
#pragma once

#include "daemon/remote/host/host.h"

/* Returns how many threads all spare pools of a host have together. */
unsigned isolation_spare_threads(unsigned cpu_slot_count);

/* On the event loop. Returns false without memory. */
bool isolation_init(struct host *host);
void isolation_deinit(struct host *host);

/* Under the host's mutex */

/* Returns the executor that a job has in the host. */
static inline uint8_t isolation_executor(const struct isolation *isolation, const struct task *task)
{
    for (unsigned i = 0; unlikely(i < isolation->spares_used); i++)
        if (isolation->spares[i].flow == task->flow &&
            task->placement.executor == SCHEDULER_DEFAULT &&
            isolation->spares[i].generation == flow_generation(task->flow))
            return (uint8_t)(SCHEDULER_FIRST_SPARE + i);
    return task->placement.executor;
}

/* Has the event loop check for long steps, as a job has come beside those of another owner. */
void isolation_watch(struct host *host, unsigned executor);

/* Gives a spare pool to a flow whose first job is about to come while `is_held` is set. */
void isolation_expect(struct host *host, const struct task *task);
