/* What a kernel declares about its arguments, operands and state, and checking a job against it. */
#pragma once

#include "daemon/runtime/job/import.h"
#include "proto/operands.h"

/*
 * Derives `is_plain`, `declares`, `checks_bytes` and `repeated_plus_one` from the rest of the
 * kernel, and sets `step` and `dispose` if its state needs extra alignment.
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

enum {
    FIELD_TYPE_RANGE = PHL_ARRAY_OF_(0, 1) /* the types of single elements are below this */
};

/* These three undo PHL_ARRAY_OF_(). A field that is no array counts as its own single element. */
static inline bool field_is_array(const phl_field *field)
{
    return field->type >= FIELD_TYPE_RANGE;
}

static inline uint32_t field_element_type(const phl_field *field)
{
    return field->type % FIELD_TYPE_RANGE;
}

static inline size_t field_element_size(const phl_field *field)
{
    return field_is_array(field) ? field->type / FIELD_TYPE_RANGE : field->size;
}

static inline uint32_t operand_right(const phl_operand *operand)
{
    return operand->right & ~(uint32_t)PHL_REPEATED;
}

/* The accesses that the job was submitted with, also while it has only views of them. */
static inline size_t job_submitted_accesses(const struct job *job)
{
    return job_is_imported(job) ? import_of(job)->view_count : job->access_count;
}

/* The operand of one access of a job whose kernel declares operands, and takes that many. */
static inline const phl_operand *job_operand(const struct job *job, size_t access)
{
    const struct kernel *kernel = job->kernel;
    return &kernel->def.operands[operand_of_access(
        kernel->def.operand_count, kernel->repeated_plus_one, job_submitted_accesses(job), access)];
}

/* Refuses a job whose arguments or accesses are not what its kernel declares. */
void kernel_check(struct job *job);
