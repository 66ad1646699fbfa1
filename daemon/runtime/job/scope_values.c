/* The values that a kernel creates. Their buffers are numbered after the job's accesses. */
#include "daemon/runtime/job/scope.h"
#include "daemon/runtime/value/access.h"

#include <limits.h>
#include <stdlib.h>

static bool reserve_created(struct scope *scope)
{
    uint32_t count = scope->created_count;
    if (count & (count - 1))
        return true; /* the capacity is the next power of two */
    struct buffer **created =
        reallocarray(scope->created, count ? 2 * (size_t)count : 1, sizeof(struct buffer *));
    if (created)
        scope->created = created;
    return created;
}

struct error *scope_create_value(struct job *job)
{
    struct scope *scope = scope_of(job);
    size_t index = scope_buffer_count(job);
    if (!scope || index >= INT_MAX || !reserve_created(scope))
        return error_no_memory();
    struct error *error = NULL;
    struct buffer *buffer = calloc(1, sizeof *buffer);
    struct value *value = value_new(job->task.owner->user->storage, NULL, &error);
    if (!buffer || !value) {
        free(buffer);
        value_unref(value);
        return error ? error : error_no_memory();
    }
    /* Nobody else knows the value, so this is granted at once and needs no user's lock. */
    size_t waits = 0;
    error = buffer_enroll(buffer, &job->outcome, value, PHL_WRITE, &waits);
    if (!error)
        error = buffer_accept(buffer);
    assert(!error);
    value_unref(value);
    scope->created[scope->created_count++] = buffer;
    return NULL;
}

size_t scope_buffer_count(struct job *job)
{
    const struct scope *scope = job_scope(job);
    return (size_t)job->access_count + (scope ? scope->created_count : 0);
}

struct buffer *scope_created_buffer(struct job *job, size_t index)
{
    const struct scope *scope = job_scope(job);
    return scope && index < scope->created_count ? scope->created[index] : NULL;
}
