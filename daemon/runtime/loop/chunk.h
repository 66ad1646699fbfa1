/* Calling the plugin's function for a chunk, and failing a run. The job and helpers use these. */
#pragma once

#include "daemon/runtime/loop/run.h"

/* How many elements from `first` up to `end` lie side by side in every operand. */
size_t chunk_length(const struct run *run, size_t first, size_t end);

/* Calls `function` for the chunk at `first`. Returns false if it or an earlier one has failed. */
bool chunk_call(struct run *run, phl_job *job, phl_loop_function *function, size_t first, void *in,
                void *out, size_t count);

/* Like chunk_call(), with the loop's own function and its input. */
bool chunk_process(struct run *run, phl_job *job, size_t first, void *out, size_t count);

/*
 * Records that the chunk at `first` has failed, unless it or an earlier one has already. Returns
 * the code, made negative.
 */
int run_fail(struct run *run, size_t first, int code, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

static inline bool run_has_failed(struct run *run)
{
    return atomic_load_explicit(&run->failed_at, memory_order_relaxed) != SIZE_MAX;
}

/* Ends the job with the recorded failure. Its helpers must have ended. */
phl_step run_report(struct run *run, phl_job *job);
