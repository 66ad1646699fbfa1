/* What a worker does with a loan that it has taken: see loan.h. */
#pragma once

#include "daemon/core/task.h"

/* This worker has just taken its core back for other tasks, which must now go first. */
extern _Thread_local bool lending_gives_way;

/* The call of a struct core_loan, which it frees. */
void lending_run(struct call_task *call);
