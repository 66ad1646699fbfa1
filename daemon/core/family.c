/* A family's life and its members. */
#include "daemon/core/family.h"

#include "daemon/core/slab.h"

#include <phalanstery/inspect.h>

#include <stdlib.h>

enum {
    FIRST_PRUNE = 64,
    SPARE_FAMILIES = SLAB_RECYCLES ? 32 : 1,
};

static _Thread_local struct id_block member_ids;

/* A worker keeps the families that it frees, since a tree of jobs soon needs them again. */
static _Thread_local struct {
    unsigned count;
    struct family *families[SPARE_FAMILIES];
} spare;

static void cancel_deferred(struct work *work);

struct family *family_new(struct job *job)
{
    struct family *family =
        likely(spare.count > 0) ? spare.families[--spare.count] : malloc(sizeof *family);
    if (unlikely(!family))
        return NULL;
    family->job = job;
    family->root = job_root(job);
    atomic_init(&family->members, NULL);
    family->member_count = family->handle_count = family->first_free = family->created_count = 0;
    family->prune_at = FIRST_PRUNE;
    family->handle_capacity = FAMILY_INLINE_HANDLES;
    family->handles = family->inline_handles;
    family->created = NULL;
    family->awaited.on = NULL;
    family->cancel.run = cancel_deferred;
    atomic_store_explicit(&job->family, family, memory_order_release);
    return family;
}

OWN_PATH void family_free(struct family *family)
{
    if (family->handles != family->inline_handles)
        budget_free(family->handles);
    if (family->created) {
        for (size_t i = 0; i < family->created_count; i++)
            free(family->created[i]);
        free(family->created);
    }
    free(family);
}

static void recycle(struct family *family)
{
    if (likely(SLAB_RECYCLES && spare.count < SPARE_FAMILIES && !family->created &&
               family->handles == family->inline_handles))
        spare.families[spare.count++] = family;
    else
        family_free(family);
}

void families_free_spare(void)
{
    while (spare.count > 0)
        free(spare.families[--spare.count]);
}

phl_id family_take_id(void)
{
    return id_take_for_member(&member_ids);
}

struct provenance family_provenance(const struct job *job)
{
    const struct outcome *maker = &job->outcome;
    return (struct provenance){.id = family_take_id(),
                               .parent = maker->id,
                               .uid = maker->uid,
                               .pid = job->pid,
                               .kernel = maker->kernel};
}

static struct outcome *first_member(struct family *family)
{
    return atomic_load_explicit(&family->members, memory_order_acquire);
}

/* The daemon's own kernels judge the moves and the waits for files that they make. */
static bool may_fail_parent(const struct outcome *member)
{
    uint32_t kind = member->type->kind;
    return kind == PHL_KIND_JOB || kind == PHL_KIND_PROMISE || kind == PHL_KIND_TIMER;
}

static bool has_fault(struct outcome *member)
{
    return outcome_state(member) > PHL_DONE;
}

/* Whether the member's fault ends the job, rather than that of a newer member, which may be NULL.
 */
COLD_PATH static bool decides(const struct family *family, const struct outcome *member,
                              const struct outcome *newer)
{
    return may_fail_parent(member) && !member->excused &&
           !family_asked_for(family, member->fault) &&
           !(newer && fault_beats(newer->fault, member->fault));
}

/* Whether it has ended, and the kernel can no longer name it. */
static bool is_past(const struct family *family, struct outcome *member)
{
    bool ended = member->type == &job_type
                     ? atomic_load_explicit(&member->retired, memory_order_acquire)
                     : outcome_state(member) != PHL_PENDING;
    return ended && !member->named && member != family->awaited.on;
}

static void remove_member(struct family *family, struct outcome **link)
{
    struct outcome *member = *link;
    *link = member->sibling;
    family->member_count--;
    outcome_unref(member);
}

/*
 * Keeps a job that spawns for ever from holding every child that it ever had. Members go on ending
 * meanwhile, so this judges each of them once.
 */
COLD_PATH static void prune(struct family *family)
{
    struct outcome *parent = &family->job->outcome;
    uint32_t word = outcome_lock(parent);
    struct outcome *first = first_member(family);
    struct outcome **deciding = NULL; /* the link to the only past member that may fail the job */
    for (struct outcome **link = &first; *link;) {
        struct outcome *member = *link;
        if (!is_past(family, member)) {
            link = &member->sibling;
        } else if (has_fault(member) && decides(family, member, deciding ? *deciding : NULL)) {
            if (deciding && link == &(*deciding)->sibling)
                link = deciding;
            if (deciding)
                remove_member(family, deciding);
            deciding = link;
            link = &member->sibling;
        } else {
            remove_member(family, link);
        }
    }
    atomic_store_explicit(&family->members, first, memory_order_release);
    outcome_unlock(parent, word);
    family->prune_at = 2 * family->member_count + FIRST_PRUNE;
}

/* What the members of a job that was settled from outside are canceled with. */
COLD_PATH static struct fault *cancellation(struct outcome *parent)
{
    if (parent->fault->state == PHL_CANCELED)
        return fault_ref(parent->fault);
    return outcome_cancellation(parent, NO_CANCELER, "its parent failed: %s",
                                parent->fault->message);
}

void family_add(struct family *family, struct outcome *member)
{
    struct outcome *parent = &family->job->outcome;
    if (family->member_count >= family->prune_at)
        prune(family);
    family->member_count++;
    member->sibling = atomic_load_explicit(&family->members, memory_order_relaxed);
    atomic_store_explicit(&family->members, member, memory_order_release);
    if (unlikely(outcome_state(parent) != PHL_PENDING))
        outcome_fail_with(member, cancellation(parent));
}

void family_excuse_pending(struct family *family)
{
    for (struct outcome *member = first_member(family); member; member = member->sibling)
        if (outcome_state(member) == PHL_PENDING)
            member->excused = true;
}

void family_visit_members(struct job *job, void (*visit)(struct outcome *member, void *context),
                          void *context)
{
    struct family *family = atomic_load_explicit(&job->family, memory_order_acquire);
    if (!family)
        return;
    uint32_t word = outcome_lock(&job->outcome);
    for (struct outcome *member = first_member(family); member; member = member->sibling)
        visit(member, context);
    outcome_unlock(&job->outcome, word);
}

static void cancel_member(struct outcome *member, void *fault)
{
    outcome_fail(member, fault);
}

COLD_PATH static void cancel_members(struct family *family)
{
    struct fault *fault = cancellation(&family->job->outcome);
    family_visit_members(family->job, cancel_member, fault);
    fault_unref(fault);
}

static void cancel_deferred(struct work *work)
{
    struct family *family = container_of(work, struct family, cancel);
    cancel_members(family);
    outcome_unref(&family->job->outcome);
}

void family_cancel_now(struct job *job)
{
    if (job_family(job))
        cancel_members(job_family(job));
}

void family_cancel_later(struct job *job)
{
    struct family *family = atomic_load_explicit(&job->family, memory_order_acquire);
    if (family) {
        outcome_ref(&job->outcome);
        defer(&family->cancel);
    }
}

struct fault *family_first_fault(struct family *family)
{
    struct outcome *found = NULL;
    for (struct outcome *member = first_member(family); member; member = member->sibling)
        if (unlikely(has_fault(member)) && decides(family, member, found))
            found = member;
    return found ? found->fault : NULL;
}

OWN_PATH static void end_token(struct job *job, struct outcome *token)
{
    outcome_cancel_by(token, job_as_canceler(job), "the job that made it has ended");
    outcome_unref(token);
}

OWN_PATH static void close_created(struct family *family)
{
    for (size_t i = 0; i < family->created_count; i++)
        buffer_close_unused(family->created[i]);
}

void family_end(struct family *family, bool interrupted)
{
    struct job *job = family->job;
    struct outcome *member = first_member(family);
    if (unlikely(interrupted)) {
        uint32_t word = outcome_lock(&job->outcome);
        atomic_store_explicit(&family->members, NULL, memory_order_relaxed);
        outcome_unlock(&job->outcome, word);
    }
    for (struct outcome *next; member; member = next) {
        next = member->sibling;
        if (likely(member->type == &job_type))
            job_unref(job_of(member));
        else
            end_token(job, member);
    }
    if (unlikely(family->created_count > 0))
        close_created(family);
    if (likely(!interrupted)) {
        atomic_store_explicit(&job->family, NULL, memory_order_relaxed);
        recycle(family);
    }
}
