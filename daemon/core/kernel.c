#include "daemon/core/kernel.h"

#include "daemon/core/job.h"

#include <errno.h>
#include <string.h>

static const char *const right_names[] = {"", "read", "write", "overwrite"};

void kernel_prepare(struct kernel *kernel)
{
    const phl_kernel_def *def = &kernel->def;
    kernel->is_plain = !kernel->remote && !kernel->step && !kernel->cleanup && !kernel->dispose &&
                       !(def->flags & PHL_BLOCKING);
    kernel->declares = def->fields || def->operands;
    for (size_t i = 0; def->fields && i < def->field_count; i++)
        kernel->checks_bytes |= def->fields[i].type == PHL_BOOL || def->fields[i].type == PHL_TEXT;
}

static void check_fields(struct job *job, const phl_kernel_def *def)
{
    if (job->face.args_size != def->args_size) {
        job_refuse(job, -EINVAL, "the kernel takes %zu bytes of arguments, not %zu", def->args_size,
                   job->face.args_size);
        return;
    }
    for (size_t i = 0; job->kernel->checks_bytes && i < def->field_count; i++) {
        const phl_field *field = &def->fields[i];
        const unsigned char *bytes = (const unsigned char *)job_args(job) + field->offset;
        if (field->type == PHL_BOOL && *bytes > 1)
            job_refuse(job, -EINVAL, "the argument %s is neither 0 nor 1", field->name);
        else if (field->type == PHL_TEXT && !memchr(bytes, 0, field->size))
            job_refuse(job, -EINVAL, "the argument %s is longer than %zu bytes", field->name,
                       field->size - 1);
    }
}

static void check_operands(struct job *job, const phl_kernel_def *def)
{
    if (job->access_count != def->operand_count) {
        job_refuse(job, -EINVAL, "the kernel takes %zu access%s, not %u", def->operand_count,
                   def->operand_count == 1 ? "" : "es", job->access_count);
        return;
    }
    for (size_t i = 0; i < def->operand_count; i++) {
        const phl_operand *operand = &def->operands[i];
        const struct buffer *buffer = &job_buffers(job)[i];
        const char *type = buffer->value->type;
        if (buffer_right(buffer) != operand->right)
            job_refuse(job, -EINVAL, "access %zu (%s) must %s its value, not %s it", i,
                       operand->name, right_names[operand->right],
                       right_names[buffer_right(buffer)]);
        else if (operand->type && (!type || strcmp(type, operand->type) != 0))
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
