/* What a kernel declares about its arguments, operands and state, and checking a job against it. */
#pragma once

#include "daemon/runtime/job/job.h"

/*
 * Derives `is_plain`, `declares` and `checks_bytes` from the rest of the kernel, and sets `step`
 * and `dispose` if its state needs extra alignment.
 */
void kernel_prepare(struct kernel *kernel);

/*
 * Whether the job's state block is aligned as declared. One that needs more than malloc()'s
 * alignment may not be before the first step.
 */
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
