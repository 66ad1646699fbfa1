/*
 * What a job gathers while it runs: children, promises and timers (its members), the handles that
 * its kernel knows them by, the values that it created, and what it waits for. A job has a scope
 * once it needs one.
 *
 * The job's owner alone uses it, with one exception: whoever cancels the job walks the members,
 * under the lock of the job's outcome. So the owner adds members without that lock, and takes it to
 * remove them.
 */
#pragma once

#include "daemon/runtime/job/job.h"
#include "daemon/runtime/outcome/future.h"

enum {
    SCOPE_INLINE_HANDLES = 4
};

struct member_handle {
    struct outcome *member; /* NULL when free */
    uint32_t generation;
    uint32_t next_free; /* an index plus one */
};

struct scope {
    struct job *job;
    struct job *root;                  /* the oldest ancestor, which may be the job */
    _Atomic(struct outcome *) members; /* newest first, each with a reference */
    uint32_t member_count, prune_at;
    uint32_t handle_count, handle_capacity, first_free;
    uint32_t created_count;
    struct member_handle *handles;
    struct buffer **created;
    struct buffer *claiming;
    struct dependency awaited;
    struct work cancel;
    struct member_handle inline_handles[SCOPE_INLINE_HANDLES];
};

/* NULL until the job has needed one. */
static inline struct scope *job_scope(struct job *job)
{
    return atomic_load_explicit(&job->scope, memory_order_relaxed);
}

static inline struct job *job_root(struct job *job)
{
    return job->parent ? job_scope(job->parent)->root : job;
}

/* For a cancel that a job which has not ended asks for. */
static inline struct canceler job_as_canceler(struct job *job)
{
    return (struct canceler){job->task.owner->number, job_root(job)->outcome.id};
}

struct scope *scope_new(struct job *job);

/* NULL without memory. */
static inline struct scope *scope_of(struct job *job)
{
    struct scope *scope = job_scope(job);
    return scope ? scope : scope_new(job);
}

void scope_free(struct scope *scope);

/* For a thread that will end no more jobs. */
void scope_free_spare(void);

/* An id for a member. */
phl_id scope_take_id(void);

/* For the job's next promise or timer. */
struct provenance scope_provenance(const struct job *job);

/* Takes over a reference. The member of a job that is stopping is canceled at once. */
void scope_add(struct scope *scope, struct outcome *member);

/* Makes sure that the next scope_name() has room. */
MUST_USE struct error *scope_reserve_handle(struct scope *scope);
uint64_t scope_name(struct scope *scope, struct outcome *member);

/* The handle of an outcome in the job's `after` list, or 0. */
uint64_t scope_name_dependency(const struct job *job, size_t index);

/* The member or dependency with that handle, or NULL. */
struct outcome *scope_find(struct job *job, uint64_t handle);

/* The same, for members alone. */
struct outcome *scope_find_member(struct job *job, uint64_t handle);

/* Frees the handle and excuses its member, as scope_excuse() does. False if it is stale. */
bool scope_drop(struct job *job, uint64_t handle);

/*
 * The kernel takes charge of this member's error, which then no longer fails the job. A cleanup
 * hook cannot, because the kernel has already returned without knowing of it.
 */
static inline void scope_excuse(const struct job *job, struct outcome *member)
{
    member->excused |= job_state(job) != JOB_ENDING;
}

/* Precedes the cleanup hook, which may fail the promises that the kernel has left open. */
void scope_excuse_pending(struct scope *scope);

/* The new value's buffer is the job's last. */
MUST_USE struct error *scope_create_value(struct job *job);

size_t scope_buffer_count(struct job *job);

struct buffer *scope_created_buffer(struct job *job, size_t index);

/* One of the job's accesses or created values, or NULL. */
static inline struct buffer *scope_buffer(struct job *job, size_t index)
{
    if (index < job->access_count)
        return &job_buffers(job)[index];
    return scope_created_buffer(job, index - job->access_count);
}

/* Both cancel the members of a job that was settled from outside. The first is for its owner. */
void scope_cancel_now(struct job *job);
void scope_cancel_later(struct job *job);

/* From any thread, for a job that was settled from outside. `visit` runs under its outcome's lock.
 */
void scope_visit_members(struct job *job, void (*visit)(struct outcome *member, void *context),
                         void *context);

/*
 * What the members that were not excused do to the job: the first error among them, or else the
 * first cancel that no job of this tree asked for, or else NULL.
 */
struct error *scope_first_error(struct scope *scope);

/* Whether a job of this tree asked for that error. */
static inline bool scope_asked_for(const struct scope *scope, const struct error *error)
{
    return error->canceler.root == scope->root->outcome.id;
}

/* Lets go of everything once the job is final. A canceler may still come if it was `interrupted`.
 */
void scope_end(struct scope *scope, bool interrupted);
