/* A scope's life and its members. scope_handles.c and scope_values.c have the rest of scope.h. */
#include "daemon/runtime/job/scope.h"

#include "daemon/runtime/slab/slab.h"
#include "daemon/runtime/value/access.h"

#include <phalanstery/inspect.h>

#include <stdlib.h>

enum {
    FIRST_PRUNE = 64,
    SPARE_SCOPES = SLAB_RECYCLES ? 32 : 1,
};

static _Thread_local struct id_block member_ids;

/*
 * A worker keeps the scopes that it frees, since a tree of jobs soon needs them again. What few
 * jobs use is still zero in those.
 */
static _Thread_local struct {
    unsigned count;
    struct scope *scopes[SPARE_SCOPES];
} spare;

static void cancel_deferred(struct work *work);

struct scope *scope_new(struct job *job)
{
    struct scope *scope =
        likely(spare.count > 0) ? spare.scopes[--spare.count] : calloc(1, sizeof *scope);
    if (unlikely(!scope))
        return NULL;
    scope->job = job;
    scope->root = job_root(job);
    atomic_init(&scope->members, NULL);
    scope->member_count = scope->handle_count = scope->first_free = 0;
    scope->prune_at = FIRST_PRUNE;
    scope->handle_capacity = SCOPE_INLINE_HANDLES;
    scope->handles = scope->inline_handles;
    scope->awaited.on = NULL;
    scope->cancel.run = cancel_deferred;
    atomic_store_explicit(&job->scope, scope, memory_order_release);
    return scope;
}

OWN_PATH void scope_free(struct scope *scope)
{
    if (scope->handles != scope->inline_handles)
        budget_free(scope->handles);
    if (scope->created) {
        for (size_t i = 0; i < scope->created_count; i++)
            free(scope->created[i].buffer);
        free(scope->created);
    }
    budget_free(scope->named);
    free(scope);
}

static void recycle(struct scope *scope)
{
    if (likely(SLAB_RECYCLES && spare.count < SPARE_SCOPES && !scope->created && !scope->named &&
               scope->handles == scope->inline_handles))
        spare.scopes[spare.count++] = scope;
    else
        scope_free(scope);
}

void scope_free_spare(void)
{
    while (spare.count > 0)
        free(spare.scopes[--spare.count]);
}

phl_id scope_take_id(void)
{
    return id_take_for_kernel(&member_ids);
}

struct future_spec scope_future_spec(const struct job *job)
{
    const struct outcome *maker = &job->outcome;
    return (struct future_spec){.id = scope_take_id(),
                                .parent = maker->id,
                                .uid = maker->uid,
                                .pid = job->pid,
                                .kernel = maker->kernel};
}

static struct outcome *first_member(struct scope *scope)
{
    return atomic_load_explicit(&scope->members, memory_order_acquire);
}

/* Other kinds are a transfer's I/O operations and waits, whose errors its kernel handles itself. */
static bool may_fail_parent(const struct outcome *member)
{
    uint32_t kind = member->type->kind;
    return kind == PHL_KIND_JOB || kind == PHL_KIND_PROMISE || kind == PHL_KIND_TIMER;
}

static bool has_error(struct outcome *member)
{
    return outcome_state(member) > PHL_DONE;
}

/* Whether the member's error ends the job, in place of that of `newer`, which may be NULL. */
COLD_PATH static bool decides(const struct scope *scope, const struct outcome *member,
                              const struct outcome *newer)
{
    return may_fail_parent(member) && !member->excused && !scope_asked_for(scope, member->error) &&
           !(newer && error_outranks(newer->error, member->error));
}

/* Whether the member has ended, and the kernel can no longer refer to it. */
static bool is_finished(const struct scope *scope, struct outcome *member)
{
    bool ended = outcome_is_job(member)
                     ? atomic_load_explicit(&member->has_exited, memory_order_acquire)
                     : outcome_state(member) != PHL_PENDING;
    return ended && !member->has_handle && member != scope->awaited.on;
}

static void remove_member(struct scope *scope, struct outcome **link)
{
    struct outcome *member = *link;
    *link = member->sibling;
    scope->member_count--;
    outcome_unref(member);
}

/*
 * Removes finished members, so that a job which spawns for ever does not hold every child that it
 * ever had. Members go on ending meanwhile, so this looks at each of them only once.
 */
COLD_PATH static void prune(struct scope *scope)
{
    struct outcome *parent = &scope->job->outcome;
    uint32_t word = outcome_lock(parent);
    struct outcome *first = first_member(scope);
    struct outcome **deciding = NULL; /* links to the one finished member that may fail the job */
    for (struct outcome **link = &first; *link;) {
        struct outcome *member = *link;
        if (!is_finished(scope, member)) {
            link = &member->sibling;
        } else if (has_error(member) && decides(scope, member, deciding ? *deciding : NULL)) {
            if (deciding && link == &(*deciding)->sibling)
                link = deciding;
            if (deciding)
                remove_member(scope, deciding);
            deciding = link;
            link = &member->sibling;
        } else {
            remove_member(scope, link);
        }
    }
    atomic_store_explicit(&scope->members, first, memory_order_release);
    outcome_unlock(parent, word);
    scope->prune_at = 2 * scope->member_count + FIRST_PRUNE;
}

/* Returns the cancel for the members of a job that was settled from outside. */
COLD_PATH static struct error *cancellation(struct outcome *parent)
{
    if (parent->error->state == PHL_CANCELED)
        return error_ref(parent->error);
    return outcome_cancellation(parent, NO_CANCELER, "its parent failed: %s",
                                parent->error->message);
}

void scope_add(struct scope *scope, struct outcome *member)
{
    struct outcome *parent = &scope->job->outcome;
    if (scope->member_count >= scope->prune_at)
        prune(scope);
    scope->member_count++;
    member->sibling = atomic_load_explicit(&scope->members, memory_order_relaxed);
    atomic_store_explicit(&scope->members, member, memory_order_release);
    if (unlikely(outcome_state(parent) != PHL_PENDING))
        outcome_fail_with(member, cancellation(parent));
}

void scope_excuse_pending(struct scope *scope)
{
    for (struct outcome *member = first_member(scope); member; member = member->sibling)
        if (outcome_state(member) == PHL_PENDING)
            member->excused = true;
}

void scope_visit_members(struct job *job, void (*visit)(struct outcome *member, void *context),
                         void *context)
{
    struct scope *scope = atomic_load_explicit(&job->scope, memory_order_acquire);
    if (!scope)
        return;
    uint32_t word = outcome_lock(&job->outcome);
    for (struct outcome *member = first_member(scope); member; member = member->sibling)
        visit(member, context);
    outcome_unlock(&job->outcome, word);
}

static void cancel_member(struct outcome *member, void *error)
{
    outcome_fail(member, error);
}

COLD_PATH static void cancel_members(struct scope *scope)
{
    struct error *error = cancellation(&scope->job->outcome);
    scope_visit_members(scope->job, cancel_member, error);
    error_unref(error);
}

static void cancel_deferred(struct work *work)
{
    struct scope *scope = container_of(work, struct scope, cancel);
    cancel_members(scope);
    outcome_unref(&scope->job->outcome);
}

void scope_cancel_now(struct job *job)
{
    if (job_scope(job))
        cancel_members(job_scope(job));
}

void scope_cancel_later(struct job *job)
{
    struct scope *scope = atomic_load_explicit(&job->scope, memory_order_acquire);
    if (scope) {
        outcome_ref(&job->outcome);
        defer(&scope->cancel);
    }
}

struct error *scope_first_error(struct scope *scope)
{
    struct outcome *found = NULL;
    for (struct outcome *member = first_member(scope); member; member = member->sibling)
        if (unlikely(has_error(member)) && decides(scope, member, found))
            found = member;
    return found ? found->error : NULL;
}

OWN_PATH static void end_future(struct job *job, struct outcome *future)
{
    outcome_cancel_by(future, job_as_canceler(job), "the job that made it has ended");
    outcome_unref(future);
}

OWN_PATH static void close_created(struct scope *scope)
{
    for (size_t i = 0; i < scope->created_count; i++)
        buffer_close_unused(scope->created[i].buffer);
}

void scope_end(struct scope *scope, bool interrupted)
{
    struct job *job = scope->job;
    struct outcome *member = first_member(scope);
    debug_assert(job_state(job) == JOB_ENDED);
    if (unlikely(interrupted)) {
        uint32_t word = outcome_lock(&job->outcome);
        atomic_store_explicit(&scope->members, NULL, memory_order_relaxed);
        outcome_unlock(&job->outcome, word);
    }
    for (struct outcome *next; member; member = next) {
        next = member->sibling;
        if (likely(outcome_is_job(member)))
            job_unref(job_of(member));
        else
            end_future(job, member);
    }
    if (unlikely(scope->selector)) {
        selector_free(scope->selector);
        scope->selector = NULL;
    }
    if (unlikely(scope->created_count > 0))
        close_created(scope);
    if (likely(!interrupted)) {
        atomic_store_explicit(&job->scope, NULL, memory_order_relaxed);
        recycle(scope);
    }
}
