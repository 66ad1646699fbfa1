/* Calls of the plugin's function, and the failure of a run. Any thread may use these. */
#pragma once

#include "daemon/runtime/loop/run.h"

/* How many elements from `first` up to `end` lie side by side in every operand. */
size_t chunk_length(const struct run *run, size_t first, size_t end);

/* Returns false if the chunk has failed or need not go on. */
bool chunk_call(struct run *run, phl_job *job, phl_loop_function *function, size_t first, void *in,
                void *out, size_t count);

/* The same for the loop's own function, on its input. */
bool chunk_do(struct run *run, phl_job *job, size_t first, void *out, size_t count);

/* Keeps the failure unless the run has one that is no later. Returns the code, made negative. */
int run_fail(struct run *run, size_t first, int code, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

static inline bool run_has_failed(struct run *run)
{
    return atomic_load_explicit(&run->failed_at, memory_order_relaxed) != SIZE_MAX;
}

/* Ends the job with the failure, once it has no helpers. */
phl_step run_report(struct run *run, phl_job *job);
