/* What a kernel declares about its arguments, operands and state, and checking a job against it. */
#pragma once

#include "daemon/runtime/job/job.h"

/* Fills in what follows from the rest. */
void kernel_prepare(struct kernel *kernel);

/* False only for a job whose kernel has not run, and needs more than basic types' alignment. */
bool kernel_has_aligned_state(const struct job *job);

/* True if the two numbers alone show that kernel_check() would find nothing. */
static inline bool kernel_takes(const struct kernel *kernel, size_t args_size, size_t access_count)
{
    const phl_kernel_def *def = &kernel->def;
    return !kernel->declares ||
           (!kernel->checks_bytes && (!def->fields || args_size == def->args_size) &&
            (!def->operands || (access_count | def->operand_count) == 0));
}

/* Refuses a job whose arguments or accesses are not what its kernel declares. */
void kernel_check(struct job *job);
