/* The handles by which a kernel knows its members and its dependencies. */
#include "daemon/core/family.h"

#include <errno.h>
#include <limits.h>
#include <string.h>

/* A handle is a generation above an index plus one. That of a dependency has this generation. */
#define DEPENDENCY_GENERATION UINT32_MAX

enum {
    MEMBER_COST = 384, /* a handle keeps its member after that has ended */
};

OWN_PATH static bool grow_handles(struct family *family)
{
    size_t capacity = 2 * (size_t)family->handle_capacity;
    struct budget *budget = domain_budget(family->job->task.owner->domain);
    struct member_handle *handles =
        capacity < INT_MAX
            ? budget_alloc_for(budget, capacity * sizeof *handles, capacity * MEMBER_COST)
            : NULL;
    if (!handles)
        return false;
    memcpy(handles, family->handles, family->handle_count * sizeof *handles);
    if (family->handles != family->inline_handles)
        budget_free(family->handles);
    family->handles = handles;
    family->handle_capacity = (uint32_t)capacity;
    return true;
}

bool family_reserve_handle(struct family *family)
{
    return likely(family->handle_count < family->handle_capacity) || family->first_free ||
           grow_handles(family);
}

uint64_t family_name(struct family *family, struct outcome *member)
{
    uint32_t number = family->first_free;
    uint32_t generation = 0;
    if (unlikely(number)) {
        family->first_free = family->handles[number - 1].next_free;
        generation = family->handles[number - 1].generation;
    } else {
        number = ++family->handle_count;
    }
    family->handles[number - 1] = (struct member_handle){member, generation, 0};
    member->named = true;
    return (uint64_t)generation << 32 | number;
}

uint64_t family_name_dependency(const struct job *job, size_t index)
{
    return index < job->after_count ? (uint64_t)DEPENDENCY_GENERATION << 32 | (index + 1) : 0;
}

struct outcome *family_find_member(struct job *job, uint64_t handle)
{
    struct family *family = job_family(job);
    uint32_t index = (uint32_t)handle - 1;
    if (!family || index >= family->handle_count ||
        family->handles[index].generation != handle >> 32)
        return NULL;
    return family->handles[index].member;
}

struct outcome *family_find(struct job *job, uint64_t handle)
{
    uint32_t index = (uint32_t)handle - 1;
    if (likely(handle >> 32 != DEPENDENCY_GENERATION))
        return family_find_member(job, handle);
    return index < job->after_count ? job_dependencies(job)[index].on : NULL;
}

int family_drop(struct job *job, uint64_t handle)
{
    struct outcome *member = family_find_member(job, handle);
    if (!member)
        return -ESTALE;
    struct family *family = job_family(job);
    struct member_handle *slot = &family->handles[(uint32_t)handle - 1];
    family_excuse(job, member);
    member->named = false;
    slot->member = NULL;
    slot->generation = (slot->generation + 1) % DEPENDENCY_GENERATION;
    slot->next_free = family->first_free;
    family->first_free = (uint32_t)handle;
    return 0;
}
