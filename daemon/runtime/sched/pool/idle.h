#pragma once

#include "daemon/runtime/sched/pool/state.h"

/* Steals, spins and sleeps until there is a job. NULL when the worker is recalled. */
struct task *idle_find_job(struct worker *worker);
