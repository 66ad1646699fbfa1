/*
 * A host's executors, which stand for the daemon's with the same indexes. They own no threads.
 * Where a pool of the daemon would wake a worker, one of these asks the daemon for a core. Each is
 * made when it is first needed, and anew when the daemon has put another executor at its index.
 */
#pragma once

#include "daemon/host/jobs/runner.h"
#include "daemon/runtime/sched/executor.h"

/* Set while this thread schedules records for which the daemon has queued loans already. */
extern _Thread_local bool is_admitting_records;

/* Sets up the runners' CPU slots and the scheduler of blocking kernels. Pools poll `records`. */
void local_executors_init(struct runner *runners, struct ingress *records);

/* From any thread. It must precede placing a job on the executor with that index. */
void local_executor_prepare(unsigned index);

/* Works in that executor until the loan ends. Returns the executor if it is a pool, or NULL. */
struct executor *local_executor_work(unsigned index);
