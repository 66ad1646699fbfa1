/* The handles by which a kernel knows its members and its dependencies. */
#include "daemon/runtime/job/scope.h"

#include <limits.h>
#include <string.h>

/*
 * A handle has a generation in its upper half, and an index plus one in its lower half. The handle
 * of a dependency has this generation.
 */
#define DEPENDENCY_GENERATION UINT32_MAX

enum {
    MEMBER_COST = 384, /* the charge for a handle, which keeps its member after that has ended */
};

OWN_PATH static struct error *grow_handles(struct scope *scope)
{
    size_t capacity = 2 * (size_t)scope->handle_capacity;
    struct budget *budget = user_budget(scope->job->task.owner->user);
    if (capacity >= INT_MAX)
        return error_no_memory();
    struct error *error = NULL;
    struct member_handle *handles =
        budget_alloc_for(budget, capacity * sizeof *handles, capacity * MEMBER_COST, &error);
    if (!handles)
        return error;
    memcpy(handles, scope->handles, scope->handle_count * sizeof *handles);
    if (scope->handles != scope->inline_handles)
        budget_free(scope->handles);
    scope->handles = handles;
    scope->handle_capacity = (uint32_t)capacity;
    return NULL;
}

struct error *scope_reserve_handle(struct scope *scope)
{
    bool has_room = likely(scope->handle_count < scope->handle_capacity) || scope->first_free;
    return has_room ? NULL : grow_handles(scope);
}

uint64_t scope_name(struct scope *scope, struct outcome *member)
{
    uint32_t number = scope->first_free;
    uint32_t generation = 0;
    if (unlikely(number)) {
        scope->first_free = scope->handles[number - 1].next_free;
        generation = scope->handles[number - 1].generation;
    } else {
        number = ++scope->handle_count;
    }
    debug_assert(number <= scope->handle_capacity);
    scope->handles[number - 1] = (struct member_handle){member, generation, 0};
    member->has_handle = true;
    return (uint64_t)generation << 32 | number;
}

uint64_t scope_name_dependency(const struct job *job, size_t index)
{
    return index < job->after_count ? (uint64_t)DEPENDENCY_GENERATION << 32 | (index + 1) : 0;
}

struct outcome *scope_find_member(struct job *job, uint64_t handle)
{
    struct scope *scope = job_scope(job);
    uint32_t index = (uint32_t)handle - 1;
    if (!scope || index >= scope->handle_count || scope->handles[index].generation != handle >> 32)
        return NULL;
    return scope->handles[index].member;
}

struct outcome *scope_find(struct job *job, uint64_t handle)
{
    uint32_t index = (uint32_t)handle - 1;
    if (likely(handle >> 32 != DEPENDENCY_GENERATION))
        return scope_find_member(job, handle);
    return index < job->after_count ? job_dependencies(job)[index].on : NULL;
}

bool scope_drop(struct job *job, uint64_t handle, bool excuses)
{
    struct outcome *member = scope_find_member(job, handle);
    if (!member)
        return false;
    struct scope *scope = job_scope(job);
    struct member_handle *slot = &scope->handles[(uint32_t)handle - 1];
    if (excuses)
        scope_excuse(job, member);
    member->has_handle = false;
    slot->member = NULL;
    slot->generation = (slot->generation + 1) % DEPENDENCY_GENERATION;
    slot->next_free = scope->first_free;
    scope->first_free = (uint32_t)handle;
    return true;
}
