#include "daemon/runtime/job/signature.h"
#include "proto/type_tag.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static const char *const right_names[] = {"", "read", "write", "overwrite"};

bool kernel_has_aligned_state(const struct job *job)
{
    size_t alignment = job->kernel->def.state_alignment;
    return alignment == 0 || (uintptr_t)job_state_block(job) % alignment == 0;
}

/* A job's body is aligned only for basic types, so a state that needs more moves out of it. */
static phl_step align_state_and_step(struct job *job)
{
    const phl_kernel_def *def = &job->kernel->def;
    if (!kernel_has_aligned_state(job)) {
        void *state;
        if (posix_memalign(&state, def->state_alignment, def->state_size + STATE_CANARY_SIZE) != 0)
            return job_fail(job, outcome_error(&job->outcome, -ENOMEM,
                                               "there is no memory for the job's state"));
        job->abi.state = memset(state, 0, def->state_size);
        job_set_state_canary(job);
    }
    return def->step(&job->abi);
}

static void free_moved_state(struct job *job)
{
    /* In the body, it follows the arguments and their padding. */
    uintptr_t args_end = (uintptr_t)job_args(job) + job->abi.args_size;
    if ((uintptr_t)job_state_block(job) - args_end >= alignof(max_align_t))
        free(job_state_block(job));
}

void kernel_prepare(struct kernel *kernel)
{
    const phl_kernel_def *def = &kernel->def;
    if (def->state_size > 0 && def->state_alignment > alignof(max_align_t)) {
        kernel->step = align_state_and_step;
        kernel->dispose = free_moved_state;
    }
    kernel->is_plain = !kernel->remote && !kernel->step && !kernel->cleanup && !kernel->dispose &&
                       !(def->flags & PHL_BLOCKING);
    kernel->declares = def->fields || def->operands;
    for (size_t i = 0; def->fields && i < def->field_count; i++)
        kernel->checks_bytes |=
            field_element_type(&def->fields[i]) == PHL_BOOL || def->fields[i].type == PHL_TEXT;
    for (size_t i = 0; def->operands && i < def->operand_count; i++)
        if (def->operands[i].right & PHL_REPEATED)
            kernel->repeated_plus_one = (uint32_t)i + 1;
}

static void check_bools(struct job *job, const phl_field *field, const unsigned char *bytes)
{
    size_t i = 0;
    while (i < field->size && bytes[i] <= 1)
        i++;
    if (i == field->size)
        return;
    if (field_is_array(field))
        job_refuse(job, -EINVAL, "the argument %s[%zu] is neither 0 nor 1", field->name, i);
    else
        job_refuse(job, -EINVAL, "the argument %s is neither 0 nor 1", field->name);
}

static void check_fields(struct job *job, const phl_kernel_def *def)
{
    if (job->abi.args_size != def->args_size) {
        job_refuse(job, -EINVAL, "the kernel takes %zu bytes of arguments, not %zu", def->args_size,
                   job->abi.args_size);
        return;
    }
    for (size_t i = 0; job->kernel->checks_bytes && i < def->field_count; i++) {
        const phl_field *field = &def->fields[i];
        const unsigned char *bytes = (const unsigned char *)job_args(job) + field->offset;
        if (field_element_type(field) == PHL_BOOL)
            check_bools(job, field, bytes);
        else if (field->type == PHL_TEXT && !memchr(bytes, 0, field->size))
            job_refuse(job, -EINVAL, "the argument %s is longer than %zu bytes", field->name,
                       field->size - 1);
    }
}

static void check_operands(struct job *job, const phl_kernel_def *def)
{
    size_t repeated_plus_one = job->kernel->repeated_plus_one;
    if (!operands_fit(def->operand_count, repeated_plus_one, job->access_count)) {
        size_t fewest = def->operand_count - (repeated_plus_one != 0);
        job_refuse(job, -EINVAL, "the kernel takes %s%zu access%s, not %u",
                   repeated_plus_one ? "at least " : "", fewest, fewest == 1 ? "" : "es",
                   job->access_count);
        return;
    }
    for (size_t i = 0, count = job->access_count; i < count; i++) {
        const phl_operand *operand = job_operand(job, i);
        const struct buffer *buffer = &job_buffers(job)[i];
        const char *type = buffer->value->type;
        if (buffer_right(buffer) != operand_right(operand))
            job_refuse(job, -EINVAL, "access %zu (%s) must %s its value, not %s it", i,
                       operand->name, right_names[operand_right(operand)],
                       right_names[buffer_right(buffer)]);
        else if (operand->type && (!type || !type_tags_match(type, operand->type)))
            job_refuse(job, -EPROTOTYPE, "access %zu (%s) needs a value of type \"%s\", not \"%s\"",
                       i, operand->name, operand->type, type ? type : "");
    }
}

OWN_PATH void kernel_check(struct job *job)
{
    const phl_kernel_def *def = &job->kernel->def;

    if (def->fields)
        check_fields(job, def);
    if (def->operands)
        check_operands(job, def);
}
