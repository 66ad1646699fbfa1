/*
 * Which of a kernel's declared operands an access stands for. At most one operand repeats, so the
 * number of accesses decides. The daemon, hosts and the command all use this rule.
 *
 * `repeated_plus_one` is the index of that operand plus one, or 0 if none repeats.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

static inline bool operands_fit(size_t operand_count, size_t repeated_plus_one, size_t access_count)
{
    return access_count == operand_count ||
           (repeated_plus_one && access_count + 1 >= operand_count);
}

/* Returns the index of the operand. The counts must fit, and `access` must be one of the job's. */
static inline size_t operand_of_access(size_t operand_count, size_t repeated_plus_one,
                                       size_t access_count, size_t access)
{
    if (!repeated_plus_one || access + 1 < repeated_plus_one)
        return access;
    size_t from_end = access_count - access;
    return from_end <= operand_count - repeated_plus_one ? operand_count - from_end
                                                         : repeated_plus_one - 1;
}
