/* The values that a kernel creates. Their buffers are numbered after the job's accesses. */
#include "daemon/core/family.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>

static bool reserve_created(struct family *family)
{
    uint32_t count = family->created_count;
    if (count & (count - 1))
        return true; /* the capacity is the next power of two */
    struct buffer **created =
        reallocarray(family->created, count ? 2 * (size_t)count : 1, sizeof(struct buffer *));
    if (created)
        family->created = created;
    return created;
}

int family_create_value(struct job *job)
{
    struct family *family = family_of(job);
    size_t index = family_buffer_count(job);
    if (!family || index >= INT_MAX || !reserve_created(family))
        return -ENOMEM;
    struct buffer *buffer = calloc(1, sizeof *buffer);
    struct value *value = value_new(job->task.owner->domain->storage, NULL);
    if (!buffer || !value) {
        free(buffer);
        value_unref(value);
        return shortage().code;
    }
    /* Nobody else knows the value, so this is granted at once and needs no domain's lock. */
    size_t waits = 0;
    buffer_enroll(buffer, &job->outcome, value, PHL_WRITE, &waits);
    buffer_accept(buffer);
    value_unref(value);
    family->created[family->created_count++] = buffer;
    return (int)index;
}

size_t family_buffer_count(struct job *job)
{
    const struct family *family = job_family(job);
    return (size_t)job->access_count + (family ? family->created_count : 0);
}

struct buffer *family_created_buffer(struct job *job, size_t index)
{
    const struct family *family = job_family(job);
    return family && index < family->created_count ? family->created[index] : NULL;
}
