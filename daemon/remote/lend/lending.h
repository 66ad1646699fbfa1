/*
 * What a worker does with a loan (resources/loan.h).
 *
 * It first admits a few hundred jobs from the rings, which are then in its core's cache, and passes
 * that core to a thread of the host (host/protocol/handoff.h). It never waits for
 * that thread without a bound: it polls the host every 1 to 4 ms, and at once for an urgent task.
 * If other tasks wait, it recalls the thread, and goes on without it 1 ms later, or 100 µs later
 * for an urgent task.
 */
#pragma once

#include "daemon/runtime/task/scheduler.h"

/* The call of a struct core_loan, which it frees. */
void lending_run(struct call_task *call);
