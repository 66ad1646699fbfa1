/* Requeuing the ready tasks whose priority has been raised. */
#pragma once

#include "daemon/runtime/sched/executor.h"

/* The pool's `reorder`. Any thread may call it. */
void pool_reorder(struct executor *executor, uint16_t flow);
