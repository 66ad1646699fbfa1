/*
 * A scope holds what a job gathers while it runs: the outcomes that its kernel makes (children,
 * promises and timers), the handles by which the kernel knows them, the values that it has created,
 * and what it waits for. Those outcomes are the scope's *members*. A job gets a scope when it first
 * needs one.
 *
 * Only the thread that controls the job uses its scope, with one exception: whoever cancels the job
 * walks the members, under the lock of the job's outcome. So the controlling thread adds members
 * without that lock, and takes it to remove them.
 */
#pragma once

#include "daemon/runtime/job/job.h"
#include "daemon/runtime/outcome/future.h"
#include "daemon/runtime/outcome/selector.h"

enum {
    SCOPE_INLINE_HANDLES = 4
};

struct member_handle {
    struct outcome *member; /* NULL when free */
    uint32_t generation;
    uint32_t next_free; /* an index plus one */
};

/* The ranges that the job's current step has named. Their numbers go on from step to step. */
struct named_ranges {
    uint32_t first_number;
    uint32_t count, capacity;
    phl_range ranges[];
};

/* The buffer of a value that the kernel has created, and its number among the job's buffers. */
struct created_buffer {
    size_t index;
    struct buffer *buffer;
};

struct scope {
    struct job *job;
    struct job *root;                  /* the oldest ancestor, which may be the job */
    _Atomic(struct outcome *) members; /* newest first, each with a reference */
    uint32_t member_count, prune_at;
    uint32_t handle_count, handle_capacity, first_free;
    uint32_t created_count, created_capacity;
    uint32_t pruned_count; /* created buffers that have retired, and are no longer listed */
    uint16_t child_waits;  /* numbers the tokens of wait_count.h */
    struct member_handle *handles;
    struct created_buffer *created; /* in the order of their indexes */
    struct buffer *claiming;        /* for WAIT_BUFFER */
    struct dependency awaited;  /* for WAIT_CHILD and WAIT_OUTCOME; its work also for WAIT_ANY */
    struct selector *selector;  /* for WAIT_ANY; or NULL */
    struct named_ranges *named; /* or NULL */
    phl_cleanup *cleanup;       /* the hook of this one job, or NULL */
    struct work cancel;         /* see scope_cancel_later() */
    struct member_handle inline_handles[SCOPE_INLINE_HANDLES];
};

/* The job's scope, or NULL if it has not needed one. */
static inline struct scope *job_scope(struct job *job)
{
    return atomic_load_explicit(&job->scope, memory_order_relaxed);
}

static inline struct job *job_root(struct job *job)
{
    return job->parent ? job_scope(job->parent)->root : job;
}

/* The canceler for a cancel that this job asks for. The job must not have ended. */
static inline struct canceler job_as_canceler(struct job *job)
{
    return (struct canceler){job->task.owner->number, job_root(job)->outcome.id};
}

/* The slow path of scope_of(). */
struct scope *scope_new(struct job *job);

/* Returns the job's scope, which it makes if there is none, or NULL without memory. */
static inline struct scope *scope_of(struct job *job)
{
    struct scope *scope = job_scope(job);
    return scope ? scope : scope_new(job);
}

void scope_free(struct scope *scope);

/* Frees this thread's cache of scopes, when it will end no more jobs. */
void scope_free_spare(void);

/* Takes an id for a new member. */
phl_id scope_take_id(void);

/* Describes the job's next promise or timer, and takes its id. */
struct future_spec scope_future_spec(const struct job *job);

/* Adds a member and takes over its reference. If the job is stopping, the member is canceled. */
void scope_add(struct scope *scope, struct outcome *member);

/* Makes sure that the next scope_add_handle() has room. */
MUST_USE struct error *scope_reserve_handle(struct scope *scope);

/* Returns a new handle for a member, which keeps the member until scope_drop(). */
uint64_t scope_name(struct scope *scope, struct outcome *member);

/* The handle of an outcome in the job's `after` list, or 0. */
uint64_t scope_name_dependency(const struct job *job, size_t index);

/* The member or dependency with that handle, or NULL. */
struct outcome *scope_find(struct job *job, uint64_t handle);

/* Like scope_find(), but does not find dependencies. */
struct outcome *scope_find_member(struct job *job, uint64_t handle);

/* Frees the handle, and may excuse its member. Returns false if the handle is stale. */
bool scope_drop(struct job *job, uint64_t handle, bool excuses);

/*
 * Excuses a member (docs/model.md): its failure no longer fails the job. This does nothing in a
 * cleanup hook, because the kernel has already returned without knowing of that failure.
 */
static inline void scope_excuse(const struct job *job, struct outcome *member)
{
    member->excused |= job_state(job) != JOB_ENDING;
}

/* Excuses the pending members before the cleanup hook, which may fail promises that are open. */
void scope_excuse_pending(struct scope *scope);

/* Creates an unconstructed value, and a write buffer on it that becomes the job's last. */
MUST_USE struct error *scope_create_value(struct job *job);

/* The numbers of named ranges are below this. */
#define RANGE_NUMBERS (UINT32_C(1) << 31)

/* Gives a range a number, by which scope_find_range() finds it until the step ends. */
MUST_USE struct error *scope_name_range(struct job *job, phl_range range, uint32_t *number);

/* The range, or NULL if the number is stale. */
const phl_range *scope_find_range(struct job *job, uint32_t number);

static inline void scope_end_step(struct scope *scope)
{
    if (unlikely(scope->named)) {
        scope->named->first_number += scope->named->count;
        scope->named->count = 0;
    }
}

/* The number of the job's accesses and created values together. */
size_t scope_buffer_count(struct job *job);

/* The buffer of a created value, or NULL. One that has been released may be either. */
struct buffer *scope_created_buffer(struct job *job, size_t index);

/* The buffer of one of the job's accesses or created values, or NULL. */
static inline struct buffer *scope_buffer(struct job *job, size_t index)
{
    if (index < job->access_count)
        return &job_buffers(job)[index];
    return scope_created_buffer(job, index);
}

/* Cancels the members of a job that was settled from outside. The caller controls the job. */
void scope_cancel_now(struct job *job);

/* Like scope_cancel_now(), for the thread that has settled the job. It defers the work. */
void scope_cancel_later(struct job *job);

/*
 * Calls `visit` for each member, under the lock of the job's outcome. Any thread may call this for
 * a job that was settled from outside.
 */
void scope_visit_members(struct job *job, void (*visit)(struct outcome *member, void *context),
                         void *context);

/*
 * Returns what the members that were not excused end the job with: the first error among them, or
 * else the first cancel that no job of this tree asked for, or else NULL. It takes no reference.
 */
struct error *scope_first_error(struct scope *scope);

/* Whether it is a cancel that a job of this tree asked for. */
static inline bool scope_asked_for(const struct scope *scope, const struct error *error)
{
    return error->canceler.root == scope->root->outcome.id;
}

/*
 * Releases the members and the created values of a job that is final. If the job was `interrupted`,
 * its canceler may still look at the scope, which then lasts as long as the job.
 */
void scope_end(struct scope *scope, bool interrupted);
