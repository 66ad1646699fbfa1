/* What a worker does without a task. idle.c opens with the protocol. */
#pragma once

#include "daemon/runtime/sched/pool/state.h"

/*
 * Steals, spins and sleeps until there is a task, and returns it. Returns NULL when the worker is
 * recalled. In a host it does not sleep, and returns NULL instead.
 */
struct task *idle_find_task(struct worker *worker);
