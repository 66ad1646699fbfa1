/*
 * The values that a kernel creates, whose buffers are numbered after the job's accesses, and the
 * ranges of buffers that it names.
 */
#include "daemon/runtime/job/scope.h"
#include "daemon/runtime/value/access.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* So that a job which creates and releases values for ever does not keep a buffer for each. */
static void prune_created(struct scope *scope)
{
    const struct buffer *claiming = scope->job->wait == WAIT_BUFFER ? scope->claiming : NULL;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < scope->created_count; i++) {
        if (buffer_has_retired(scope->created[i].buffer) && scope->created[i].buffer != claiming)
            free(scope->created[i].buffer);
        else
            scope->created[kept++] = scope->created[i];
    }
    scope->pruned_count += scope->created_count - kept;
    scope->created_count = kept;
}

static bool reserve_created(struct scope *scope)
{
    if (scope->created_count < scope->created_capacity)
        return true;
    prune_created(scope);
    uint32_t capacity = 2 * scope->created_count + 2;
    struct created_buffer *created = reallocarray(scope->created, capacity, sizeof *created);
    if (!created)
        return false;
    scope->created = created;
    scope->created_capacity = capacity;
    return true;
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
    scope->created[scope->created_count++] = (struct created_buffer){index, buffer};
    return NULL;
}

static struct error *reserve_range(struct scope *scope)
{
    struct named_ranges *before = scope->named;
    if (before && before->count < before->capacity)
        return NULL;
    size_t capacity = before ? 2 * (size_t)before->capacity : 4;
    if (capacity >= RANGE_NUMBERS)
        return error_no_memory();
    struct error *error = NULL;
    struct named_ranges *named = budget_alloc(user_budget(scope->job->task.owner->user),
                                              sizeof *named + capacity * sizeof(phl_range), &error);
    if (!named)
        return error;
    if (before)
        memcpy(named, before, sizeof *before + before->count * sizeof(phl_range));
    named->capacity = (uint32_t)capacity;
    budget_free(before);
    scope->named = named;
    return NULL;
}

struct error *scope_name_range(struct job *job, phl_range range, uint32_t *number)
{
    struct scope *scope = scope_of(job);
    if (!scope)
        return error_no_memory();
    struct error *error = reserve_range(scope);
    if (error)
        return error;
    *number = (scope->named->first_number + scope->named->count) % RANGE_NUMBERS;
    scope->named->ranges[scope->named->count++] = range;
    return NULL;
}

const phl_range *scope_find_range(struct job *job, uint32_t number)
{
    const struct named_ranges *named = job_scope(job) ? job_scope(job)->named : NULL;
    uint32_t index = named ? (number - named->first_number) % RANGE_NUMBERS : 0;
    return named && index < named->count ? &named->ranges[index] : NULL;
}

size_t scope_buffer_count(struct job *job)
{
    const struct scope *scope = job_scope(job);
    return (size_t)job->access_count + (scope ? scope->created_count + scope->pruned_count : 0);
}

static int compare_indexes(const void *left, const void *right)
{
    size_t one = ((const struct created_buffer *)left)->index;
    size_t other = ((const struct created_buffer *)right)->index;
    return (one > other) - (one < other);
}

struct buffer *scope_created_buffer(struct job *job, size_t index)
{
    const struct scope *scope = job_scope(job);
    if (!scope || scope->created_count == 0)
        return NULL;
    const struct created_buffer *found =
        bsearch(&(struct created_buffer){.index = index}, scope->created, scope->created_count,
                sizeof *found, compare_indexes);
    return found ? found->buffer : NULL;
}
