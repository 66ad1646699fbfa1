/* What a worker does with a loan that it has taken: see loan.h. */
#pragma once

#include "daemon/runtime/job/lifecycle.h"

/* This worker has just taken its core back for other tasks, which must now go first. */
extern _Thread_local bool lending_gives_way;

struct host;

/* For a worker whose core is its own again. Serves the host, and puts it behind those who wait. */
void lending_collect(struct host *host, bool was_occupied);

/* The call of a struct core_loan, which it frees. */
void lending_run(struct call_task *call);
