/* The threads of a host that run jobs, on the cores that the daemon lends, and their schedulers. */
#pragma once

#include "daemon/host/self.h"

/* Makes the scheduler of blocking kernels, and that of `default`. */
void cores_init(void);

/* For one thread at a time. */
void cores_start_thread(unsigned index, int cpu);

/* That thread's worker has gone on without it. */
void cores_preempt(unsigned index);

/* Makes the caller the one thread of a single-threaded host, until the next function is called. */
void cores_serve_alone(void);

/* Waits until no thread has a core. The host has no job any more. */
void cores_await_return(void);

/* From any thread. Precedes placing a job on the executor with that index. */
void cores_prepare_executor(unsigned index);

/* For a thread that runs jobs: puts a slot among its completions. */
void cores_complete(uint32_t slot);

/* Follows that, once the successors are scheduled. It may end the loan, for the daemon to look. */
void cores_pace(void);

/* If this thread is in a kernel, its index plus one, and otherwise 0. Safe in a signal handler. */
uint32_t cores_thread_in_kernel(void);
