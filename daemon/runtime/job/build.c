#include "daemon/runtime/job/build.h"

#include "daemon/base/bytes.h"
#include "daemon/base/limits.h"
#include "daemon/runtime/job/metadata.h"
#include "daemon/runtime/job/scope.h"
#include "daemon/runtime/job/wait_count.h"
#include "daemon/runtime/slab/slab.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define BODY_ALIGN alignof(max_align_t)
#define ROUND_UP(size, unit) (((size) + (unit)-1) / (unit) * (unit))
#define HEADER_SIZE ROUND_UP(sizeof(struct job), BODY_ALIGN)

static_assert(HEADER_SIZE % CACHE_LINE == 0, "the body is cleared by whole cache lines");

static const struct kernel no_kernel = {.name = "(unknown)"};

static void job_interrupted(struct outcome *outcome)
{
    /* In this order, so that the canceler or the job's controlling thread sees each new child. */
    job_signal(job_of(outcome), 0, JOB_INTERRUPTED);
    scope_cancel_later(job_of(outcome));
}

static void job_granted(struct outcome *outcome)
{
    struct job *job = job_of(outcome);
    const struct remote_ops *remote = job->kernel->remote;
    if (remote)
        outcome_ref(outcome);
    job_signal(job, ONE_SIGNAL, 0);
    if (remote) {
        remote->granted(job);
        outcome_unref(outcome);
    }
}

static int job_intercept(struct outcome *outcome, bool only_unstarted)
{
    return job_of(outcome)->kernel->remote->intercept(job_of(outcome), only_unstarted);
}

static struct canceler job_canceler(struct outcome *outcome)
{
    return job_as_canceler(job_of(outcome));
}

COLD_PATH void job_free_body(struct job *job)
{
    budget_free(job_args(job));
    job->abi.args = NULL;
}

HOT_PATH static void job_free(struct outcome *outcome)
{
    struct job *job = job_of(outcome);
    struct scope *scope = atomic_load_explicit(&job->scope, memory_order_relaxed);
    struct metadata *metadata = atomic_load_explicit(&job->metadata, memory_order_relaxed);
    if (scope)
        scope_free(scope);
    if (metadata)
        metadata_free(metadata);
    if (job->has_separate_body) {
        job_free_body(job);
        budget_free(job->buffers);
    }
    slab_free(job, job->cache_lines);
}

static const struct outcome_type job_type = {
    .is_job = true,
    .kind = PHL_KIND_JOB,
    .noun = "job",
    .interrupted = job_interrupted,
    .granted = job_granted,
    .free = job_free,
    .intercept = job_intercept,
    .canceler = job_canceler,
};

COLD_PATH static void discard(struct job *job)
{
    job_free(&job->outcome);
}

/*
 * Allocates the body and the links of a large job, or frees the job and returns false. This
 * overdraws, since a client's job that does not fit must still be there to be refused.
 */
COLD_PATH static bool allocate_separately(struct job *job, struct user *user, size_t body_size,
                                          size_t links_size)
{
    struct budget *budget = user_budget(user);
    job->has_separate_body = true;
    job->extras = JOB_HAS_OPTIONS;
    job->abi.args = budget_alloc_anyway(budget, body_size);
    job->buffers = budget_alloc_anyway(budget, links_size);
    if (job->abi.args && job->buffers)
        return true;
    discard(job);
    return false;
}

static size_t state_offset(size_t args_size)
{
    return ROUND_UP(args_size, BODY_ALIGN);
}

static size_t body_size_of(const struct kernel *kernel, size_t args_size)
{
    size_t state_size = kernel->def.state_size;
    return state_offset(args_size) +
           (state_size ? ROUND_UP(state_size + STATE_CANARY_SIZE, BODY_ALIGN) : 0);
}

/*
 * Allocates a job and zeroes it, but for the fields that fill_in() and build() set. Nothing can
 * find the job until its count of references is set.
 */
static struct job *allocate_zeroed(size_t size)
{
    unsigned cache_lines = (unsigned)(ROUND_UP(size, CACHE_LINE) / CACHE_LINE);
    struct job *job = slab_alloc(cache_lines);
    if (unlikely(!job))
        return NULL;
    char *bytes = (char *)job;
    atomic_init(&job->outcome.word, 0);
    bytes_clear(bytes + offsetof(struct job, outcome.waiters),
                offsetof(struct job, kernel) - offsetof(struct job, outcome.waiters));
    job->parent_id = 0;
    for (size_t at = HEADER_SIZE; at < size; at += CACHE_LINE)
        bytes_clear(bytes + at, CACHE_LINE);
    job->cache_lines = (uint8_t)cache_lines;
    return job;
}

static void fill_in(struct job *job, const struct kernel *kernel, char *body, const void *args,
                    size_t args_size)
{
    job->outcome.type = &job_type;
    job->outcome.kernel = kernel->name;
    job->kernel = kernel;
    char *state = kernel->def.state_size ? body + state_offset(args_size) : NULL;
    job->abi = (phl_job){kernel->api, body, args_size, state, kernel->self};
    if (state)
        job_set_state_canary(job);
    bytes_copy(body, args, args_size);
}

static struct job *allocate(const struct kernel *kernel, const struct job_spec *spec,
                            struct user *user)
{
    if (!spec->is_small &&
        (spec->access_count | spec->after_count) > INT32_MAX / sizeof(struct buffer))
        return NULL;
    size_t args_size = spec->is_small || spec->args_size <= LIMIT_ARGS ? spec->args_size : 0;
    size_t body_size = body_size_of(kernel, args_size) + spec->extra_size;
    size_t links_size =
        spec->access_count * sizeof(struct buffer) + spec->after_count * sizeof(struct dependency);
    size_t size = HEADER_SIZE + body_size + links_size;
    bool is_separate = !spec->is_small && size > SLAB_OBJECT_MAX;
    struct job *job = allocate_zeroed(is_separate ? HEADER_SIZE : size);
    if (!job)
        return NULL;
    char *body = (char *)job + HEADER_SIZE;
    if (is_separate) {
        if (!allocate_separately(job, user, body_size, links_size))
            return NULL;
        body = job_args(job);
    } else {
        job->buffers = (struct buffer *)(body + body_size);
    }
    job->access_count = (uint32_t)spec->access_count;
    job->after_count = (uint32_t)spec->after_count;
    if (links_size > 0)
        job->extras |= JOB_HAS_LINKS;
    fill_in(job, kernel, body, spec->args, args_size);
    return job;
}

static bool is_priority(int32_t priority)
{
    return priority >= PHL_PRIORITY_LOW && priority <= PHL_PRIORITY_HIGH;
}

static struct job *build(const struct job_spec *spec, phl_id id, struct user *user)
{
    struct job *job =
        allocate(spec->is_small || spec->kernel ? spec->kernel : &no_kernel, spec, user);
    if (!job)
        return NULL;
    job->outcome.id = id;
    job->outcome.uid = user->uid;
    if (spec->is_small)
        return job;
    job->flags = (uint8_t)(spec->flags & (PHL_RUN_ANYWAY | JOB_KEEPS_TIMES));
    task_set_priority(&job->task, is_priority(spec->priority) ? spec->priority : 0);
    size_t label_size = spec->label_size <= PHL_NAME_MAX ? spec->label_size : 0;
    if (unlikely(label_size > 0 || spec->timeout > 0 || (spec->flags & JOB_KEEPS_TIMES)) &&
        !metadata_attach(job, spec->label, label_size, spec->timeout)) {
        discard(job);
        return NULL;
    }
    return job;
}

static void check_limit(struct job *job, size_t amount, enum limit limit)
{
    uint64_t most = limit_of(limit);
    if (amount > most)
        job_refuse(job, -E2BIG, "%zu is past %s", amount, limit_describe(limit, most));
}

COLD_PATH static void refuse_at(struct job *job, enum limit limit)
{
    job_refuse_for(job, error_at_limit(limit));
}

COLD_PATH static void check_in_full(struct job *job, const struct job_spec *spec,
                                    uint32_t allowed_flags)
{
    if (!spec->kernel)
        job_refuse(job, -ESTALE, "its kernel's handle is stale, or its lookup found nothing");
    check_limit(job, spec->args_size, JOB_ARGS);
    check_limit(job, spec->access_count, JOB_ACCESSES);
    check_limit(job, spec->after_count, JOB_AFTER);
    if (spec->label_size > PHL_NAME_MAX)
        job_refuse(job, -E2BIG, "it has %zu bytes of label, and the limit is %d", spec->label_size,
                   PHL_NAME_MAX);
    if (spec->label_size > 0 && memchr(spec->label, 0, spec->label_size))
        job_refuse(job, -EINVAL, "its label contains a zero byte");
    if (spec->flags & ~allowed_flags)
        job_refuse(job, -EINVAL, "it cannot have the flags %#x", spec->flags & ~allowed_flags);
    if (!is_priority(spec->priority))
        job_refuse(job, -EINVAL, "the priority %d is not -1, 0 or 1", spec->priority);
    struct services *services = job->task.owner->user->services;
    struct error *error = NULL;
    if (spec->executor_size > 0 || spec->node_plus_one > 0)
        error = services->place(services, &job->task.placement, spec->executor, spec->executor_size,
                                spec->node_plus_one);
    if (error)
        job_refuse_for(job, error);
}

static void check_spec(struct job *job, const struct job_spec *spec, uint32_t allowed_flags)
{
    if (spec->is_small)
        return;
    /* No limit can be set so low that a job which fits in a slab is past it. */
    if (unlikely(!spec->kernel || job->has_separate_body || spec->args_size > LIMIT_ARGS ||
                 (spec->label_size | spec->executor_size | spec->node_plus_one | spec->flags |
                  (uint32_t)spec->priority | spec->timeout))) {
        struct job_spec copy = *spec; /* the original can then stay in registers */
        job->extras |= JOB_HAS_OPTIONS;
        check_in_full(job, &copy, allowed_flags);
    }
}

COLD_PATH static void keep_record(struct job *job, struct user *user)
{
    if (meter_read(&user->records) >= limit_of(USER_RECORDS)) {
        refuse_at(job, USER_RECORDS);
    } else if (!outcome_export(&job->outcome)) {
        job_refuse_for(job, error_no_memory());
    } else {
        outcome_ref(&job->outcome);
        metadata_keep_record(job);
    }
}

/* Frees a child that is past a limit, and returns the error for that. */
COLD_PATH static struct error *drop_child_at(struct job *job, struct user *user, enum limit limit)
{
    quota_give(&user->quota);
    discard(job);
    return error_at_limit(limit);
}

static void assign_owner(struct owner *owner, struct job *job, struct module_ref_cache *module_refs)
{
    job->task.owner = owner;
    job->task.flow = owner->flow;
    uint64_t submitted = atomic_load_explicit(&owner->submitted, memory_order_relaxed);
    atomic_store_explicit(&owner->submitted, submitted + 1, memory_order_relaxed);
    if (module_refs)
        module_ref_cache_take(module_refs, job->kernel->module);
    else
        module_ref(job->kernel->module);
    atomic_store_explicit(&job->outcome.refs, 1, memory_order_release);
}

struct job *job_new(struct owner *owner, const struct job_spec *spec)
{
    struct user *user = owner->user;
    phl_id id = owner_take_id(owner);
    struct job *job = build(spec, id, user);
    if (!job)
        return NULL;
    slab_add_id(job, id);
    slab_prefetch(job->cache_lines);
    job->pid = owner->pid;
    bool is_detached = spec->flags & PHL_DETACHED;
    assign_owner(is_detached ? &user->detached : owner, job, spec->module_refs);
    if (is_detached)
        keep_record(job, user);
    check_spec(job, spec, PHL_RUN_ANYWAY | PHL_DETACHED | PHL_TIMED);
    if (!quota_take(&user->quota))
        refuse_at(job, quota_limit_passed(&user->quota));
    if (budget_is_overdrawn(user_budget(user)))
        refuse_at(job, budget_limit_passed(user_budget(user)));
    return job;
}

struct job *job_new_imported(const struct task *model, const struct job_spec *spec, phl_id id,
                             uint32_t pid)
{
    struct job *job = build(spec, id, model->owner->user);
    if (unlikely(!job))
        return NULL;
    job->task.owner = model->owner;
    job->task.placement = model->placement;
    task_set_priority(&job->task, task_priority(model));
    job->task.flow = model->flow;
    job->pid = pid;
    job->extras = JOB_IMPORTED | (spec->kernel->is_plain && !spec->flags ? 0 : JOB_HAS_OPTIONS);
    job->has_views = true;
    atomic_init(&job->outcome.remote,
                (char *)job_args(job) + body_size_of(spec->kernel, spec->args_size));
    atomic_init(&job->outcome.word, OUTCOME_STARTED);
    atomic_store_explicit(&job->outcome.refs, 1, memory_order_release);
    return job;
}

COLD_PATH struct job *job_new_placeholder(struct owner *owner, size_t access_count, uint32_t flags)
{
    struct job *job = job_new(owner, &(struct job_spec){.kernel = &no_kernel,
                                                        .access_count = access_count,
                                                        .flags = flags & PHL_DETACHED});
    if (job)
        job_refuse_for(job, error_no_memory());
    return job;
}

COLD_PATH struct job *job_new_ended(struct user *user, phl_id id, size_t after_count)
{
    struct job *job = build(&(struct job_spec){.after_count = after_count}, id, user);
    if (job) {
        atomic_init(&job->state, JOB_ENDED);
        job->task.owner = &user->detached;
        slab_add_id(job, id);
    }
    return job;
}

static void adopt(struct job *parent, struct scope *scope, struct job *job)
{
    struct placement placement = parent->task.placement;
    job->pid = parent->pid;
    job->task.owner = parent->task.owner;
    job->task.placement =
        (struct placement){placement.executor, placement.executor, placement.node, false};
    job->task.kind = TASK_CHILD;
    job->task.flow = parent->task.flow;
    job->parent = parent;
    job->parent_id = parent->outcome.id;
    parent->new_waits += ONE_CHILD;
    atomic_store_explicit(&job->outcome.refs, 1, memory_order_release);
    scope_add(scope, &job->outcome);
}

struct job *job_new_child(struct job *parent, const struct job_spec *spec, struct error **error)
{
    debug_assert(job_state(parent) == JOB_RUNNING);
    struct scope *scope = scope_of(parent);
    struct user *user = parent->task.owner->user;
    struct job *job = scope ? build(spec, scope_take_id(), user) : NULL;
    if (!job)
        return error_set(error, error_no_memory());
    if (!quota_take(&user->quota))
        return error_set(error, drop_child_at(job, user, quota_limit_passed(&user->quota)));
    if (((!spec->is_small && job->has_separate_body) || spec->access_count > 0) &&
        budget_is_overdrawn(user_budget(user)))
        return error_set(error, drop_child_at(job, user, budget_limit_passed(user_budget(user))));
    if (!spec->is_small)
        job->flags &= (uint8_t)~PHL_DETACHED;
    if (spec->is_small || task_priority(&job->task) == PHL_PRIORITY_NORMAL)
        task_set_priority(&job->task, task_priority(&parent->task));
    adopt(parent, scope, job);
    check_spec(job, spec, PHL_RUN_ANYWAY | PHL_NO_WAIT | PHL_TIMED);
    return job;
}

static void enrolled(struct job *job, size_t index, struct error *error, size_t waits)
{
    job->new_waits += waits * ONE_SIGNAL;
    if (error)
        job_refuse_for(job, error_prefix(error, "access %zu: ", index));
}

HOT_PATH static void ticket_granted(struct work *work)
{
    job_signal(job_of(container_of(work, struct ticket, work)->holder), ONE_SIGNAL, 0);
}

/* Counts the parts for the last job that this thread gave an access to a partitioned value. */
static _Thread_local struct parts_accessed {
    phl_id job;
    size_t parts;
    bool lacks_a_write;
} accessed;

/* Returns false, and refuses the job, if these parts take it past JOB_PARTS_MAX. */
COLD_PATH static bool count_parts(struct job *job, size_t parts, uint32_t mode)
{
    if (accessed.job != job->outcome.id)
        accessed = (struct parts_accessed){.job = job->outcome.id};
    accessed.parts += parts;
    if (accessed.parts <= JOB_PARTS_MAX)
        return true;
    accessed.lacks_a_write |= (mode & PHL_RIGHT_MASK) != PHL_READ;
    job_refuse(job, -E2BIG, "its accesses reach more than the limit of %d parts", JOB_PARTS_MAX);
    return false;
}

bool job_lacks_a_write(const struct job *job)
{
    return accessed.job == job->outcome.id && accessed.lacks_a_write;
}

OWN_PATH static void access_in_full(struct job *job, size_t index, struct value *value,
                                    uint32_t mode)
{
    size_t waits = 0;
    if (value && buffer_parts_of(value) > 0 && !count_parts(job, buffer_parts_of(value), mode))
        return;
    struct error *error =
        value ? buffer_enroll(&job_buffers(job)[index], &job->outcome, value, mode, &waits)
              : error_new(-ESTALE, "its value's handle is stale");
    enrolled(job, index, error, waits);
}

void job_access(struct job *job, size_t index, struct value *value, uint32_t mode)
{
    debug_assert(job_state(job) == JOB_BUILDING && locked_user == job->task.owner->user);
    struct buffer *buffer = &job_buffers(job)[index];
    int waits = likely(value)
                    ? buffer_enroll_simple(buffer, &job->outcome, value, mode, ticket_granted)
                    : -1;
    if (likely(waits >= 0))
        job->new_waits += (uint64_t)waits * ONE_SIGNAL;
    else
        access_in_full(job, index, value, mode);
}

/*
 * A writer that has no place for want of memory leaves no mark, so the bytes that it should have
 * written would pass as good. Its parent fails instead, as when there is no memory for a child.
 */
static void borrowed(struct job *job, size_t index, uint32_t mode, struct error *error,
                     size_t waits)
{
    if (unlikely(error) && (error->code == -ENOBUFS || error->code == -ENOMEM) &&
        (mode & PHL_RIGHT_MASK) != PHL_READ)
        job_fail(job->parent, outcome_error(&job->parent->outcome, error->code,
                                            "cannot lend to a child: %s", error->message));
    enrolled(job, index, error, waits);
}

OWN_PATH void job_borrow(struct job *job, size_t index, struct buffer *lender, size_t part,
                         uint32_t mode)
{
    debug_assert(job_state(job) == JOB_BUILDING && index < job->access_count);
    size_t waits = 0;
    struct error *error =
        lender ? buffer_borrow(&job_buffers(job)[index], &job->outcome, lender, part, mode, &waits)
               : error_new(-EBADF, "the parent has no such buffer");
    borrowed(job, index, mode, error, waits);
}

OWN_PATH void job_borrow_range(struct job *job, size_t index, struct buffer *lender,
                               const phl_range *range, uint32_t mode)
{
    debug_assert(job_state(job) == JOB_BUILDING && index < job->access_count);
    size_t waits = 0;
    struct buffer *buffer = &job_buffers(job)[index];
    struct error *error =
        !range    ? error_new(-ESTALE, "its range was named in an earlier step")
        : !lender ? error_new(-EBADF, "the parent has no such buffer")
                  : buffer_borrow_range(buffer, &job->outcome, lender, *range, mode, &waits);
    borrowed(job, index, mode, error, waits);
}

OWN_PATH void job_after(struct job *job, size_t index, struct outcome *outcome)
{
    debug_assert(job_state(job) == JOB_BUILDING && index < job->after_count);
    if (outcome)
        dependency_set(&job_dependencies(job)[index], outcome);
    else
        job_refuse(job, -ESTALE, "the handle of dependency %zu is stale", index);
}
