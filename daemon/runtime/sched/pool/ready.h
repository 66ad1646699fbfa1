#pragma once

#include "daemon/runtime/sched/pool/state.h"

extern _Thread_local struct worker *own_worker;

void pool_ready(struct scheduler *scheduler, struct task *task, enum readiness readiness);

void push_own(struct worker *worker, struct task *task);
