#pragma once

#include "daemon/runtime/sched/executor.h"

/* The pool's `reorder`, in reorder.c. */
void pool_reorder(struct executor *executor, uint16_t flow);
