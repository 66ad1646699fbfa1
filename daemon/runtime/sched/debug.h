/*
 * The debug scheduler runs one step at a time on one thread, in an order that a seed decides. The
 * seed 0 runs each priority in the order of arrival.
 *
 * That order must not depend on how fast a client submits. So jobs that the event loop makes ready,
 * or a thread that works for it, are held back until executor_let_run(), or for a second.
 */
#pragma once

#include "daemon/runtime/sched/executor.h"

/*
 * Only one CPU slot at a time may be assigned to the executor. It takes the caller for the event
 * loop. With a NULL `ingress` it holds no jobs back. Returns NULL without memory.
 */
struct executor *debug_executor_new(uint64_t seed, struct ingress *ingress);

/* Starts the order afresh from a seed. The executor must have no jobs. */
void debug_executor_reseed(struct executor *executor, uint64_t seed);
