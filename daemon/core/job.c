/* Building a job. */
#include "daemon/core/job.h"

#include "daemon/core/bytes.h"
#include "daemon/core/composite.h"
#include "daemon/core/family.h"
#include "daemon/core/gate.h"
#include "daemon/core/limits.h"
#include "daemon/core/notes.h"
#include "daemon/core/slab.h"
#include "daemon/core/timing.h"

#include <assert.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BODY_ALIGN alignof(max_align_t)
#define ROUND_UP(size, unit) (((size) + (unit)-1) / (unit) * (unit))
#define HEADER_SIZE ROUND_UP(sizeof(struct job), BODY_ALIGN)

static_assert(HEADER_SIZE % SLAB_GRAIN == 0, "the body is cleared by whole grains");

static const struct kernel no_kernel = {.name = "(unknown)"};

static void job_interrupted(struct outcome *outcome)
{
    /* In this order, so that the canceler or the job's owner sees each new child. */
    gate_signal(job_of(outcome), 0, GATE_INTERRUPTED);
    family_cancel_later(job_of(outcome));
}

static void job_granted(struct outcome *outcome)
{
    struct job *job = job_of(outcome);
    const struct remote *remote = job->kernel->remote;
    if (remote)
        outcome_ref(outcome);
    gate_signal(job, GATE_SIGNAL, 0);
    if (remote) {
        remote->granted(job);
        outcome_unref(outcome);
    }
}

static int job_intercept(struct outcome *outcome)
{
    return job_of(outcome)->kernel->remote->intercept(job_of(outcome));
}

static struct canceler job_canceler(struct outcome *outcome)
{
    return job_as_canceler(job_of(outcome));
}

COLD_PATH void job_free_body(struct job *job)
{
    budget_free(job_args(job));
    job->face.args = NULL;
}

HOT_PATH static void job_free(struct outcome *outcome)
{
    struct job *job = job_of(outcome);
    struct family *family = atomic_load_explicit(&job->family, memory_order_relaxed);
    struct notes *notes = atomic_load_explicit(&job->notes, memory_order_relaxed);
    if (family)
        family_free(family);
    if (notes)
        notes_free(notes);
    if (job->apart) {
        job_free_body(job);
        budget_free(job->buffers);
    }
    slab_free(job, job->grains);
}

void job_unref(struct job *job)
{
    struct outcome *outcome = &job->outcome;
    if (atomic_fetch_sub_explicit(&outcome->refs, 1, memory_order_acq_rel) > 1)
        return;
    uint32_t word = outcome_word(outcome) & ~(uint32_t)OUTCOME_WATCHED;
    if (likely(word == (PHL_DONE | OUTCOME_STARTED | OUTCOME_STOPPED) &&
               !((uintptr_t)job_family(job) | job->apart |
                 (uintptr_t)atomic_load_explicit(&job->notes, memory_order_relaxed))))
        slab_free(job, job->grains);
    else
        outcome_destroy(outcome);
}

const struct outcome_type job_type = {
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

/* It overdraws, since a client's job that does not fit must still be there to be refused. */
COLD_PATH static bool allocate_apart(struct job *job, struct domain *domain, size_t body_size,
                                     size_t links_size)
{
    struct budget *budget = domain_budget(domain);
    job->apart = true;
    job->extras = JOB_HAS_DUTIES;
    job->face.args = budget_alloc_anyway(budget, body_size);
    job->buffers = budget_alloc_anyway(budget, links_size);
    if (job->face.args && job->buffers)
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

/* Nothing can find the job until its count of references is set. */
static struct job *allocate_zeroed(size_t size)
{
    unsigned grains = (unsigned)(ROUND_UP(size, SLAB_GRAIN) / SLAB_GRAIN);
    struct job *job = slab_alloc(grains);
    if (unlikely(!job))
        return NULL;
    char *bytes = (char *)job;
    atomic_init(&job->outcome.word, 0);
    bytes_clear(bytes + offsetof(struct job, outcome.waiters),
                offsetof(struct job, kernel) - offsetof(struct job, outcome.waiters));
    job->parent_id = 0;
    for (size_t at = HEADER_SIZE; at < size; at += SLAB_GRAIN)
        bytes_clear(bytes + at, SLAB_GRAIN);
    job->grains = (uint8_t)grains;
    return job;
}

static void furnish(struct job *job, const struct kernel *kernel, char *body, const void *args,
                    size_t args_size)
{
    job->outcome.type = &job_type;
    job->outcome.kernel = kernel->name;
    job->kernel = kernel;
    char *state = kernel->def.state_size ? body + state_offset(args_size) : NULL;
    job->face = (phl_job){kernel->api, body, args_size, state, kernel->self};
    if (state)
        job_set_state_canary(job);
    bytes_copy(body, args, args_size);
}

static struct job *allocate(const struct kernel *kernel, const struct job_spec *spec,
                            struct domain *domain)
{
    if (!spec->is_small &&
        (spec->access_count | spec->after_count) > INT32_MAX / sizeof(struct buffer))
        return NULL;
    size_t args_size = spec->is_small || spec->args_size <= LIMIT_ARGS ? spec->args_size : 0;
    size_t body_size = body_size_of(kernel, args_size) + spec->extra_size;
    size_t links_size =
        spec->access_count * sizeof(struct buffer) + spec->after_count * sizeof(struct dependency);
    size_t size = HEADER_SIZE + body_size + links_size;
    bool apart = !spec->is_small && size > SLAB_OBJECT_MAX;
    struct job *job = allocate_zeroed(apart ? HEADER_SIZE : size);
    if (!job)
        return NULL;
    char *body = (char *)job + HEADER_SIZE;
    if (apart) {
        if (!allocate_apart(job, domain, body_size, links_size))
            return NULL;
        body = job_args(job);
    } else {
        job->buffers = (struct buffer *)(body + body_size);
    }
    job->access_count = (uint32_t)spec->access_count;
    job->after_count = (uint32_t)spec->after_count;
    if (links_size > 0)
        job->extras |= JOB_HAS_LINKS;
    furnish(job, kernel, body, spec->args, args_size);
    return job;
}

static bool is_priority(int32_t priority)
{
    return priority >= PHL_PRIORITY_LOW && priority <= PHL_PRIORITY_HIGH;
}

static struct job *build(const struct job_spec *spec, phl_id id, struct domain *domain)
{
    struct job *job =
        allocate(spec->is_small || spec->kernel ? spec->kernel : &no_kernel, spec, domain);
    if (!job)
        return NULL;
    job->outcome.id = id;
    job->outcome.uid = domain->uid;
    if (spec->is_small)
        return job;
    job->flags = (uint8_t)(spec->flags & (PHL_RUN_ANYWAY | JOB_KEEPS_TIMES));
    task_set_priority(&job->task, is_priority(spec->priority) ? spec->priority : 0);
    size_t label_size = spec->label_size <= PHL_NAME_MAX ? spec->label_size : 0;
    if (unlikely(label_size > 0 || spec->timeout > 0 || (spec->flags & JOB_KEEPS_TIMES)) &&
        !notes_attach(job, spec->label, label_size, spec->timeout)) {
        discard(job);
        return NULL;
    }
    return job;
}

static void check_limit(struct job *job, size_t amount, enum limit limit)
{
    uint64_t most = limit_of(limit);
    if (amount > most)
        job_refuse(job, -E2BIG, "%zu is past %s", amount, limit_words(limit, most));
}

COLD_PATH static void refuse_at(struct job *job, enum limit limit)
{
    shortage_note(limit);
    struct refusal refusal = shortage();
    job_refuse(job, refusal.code, "%s", refusal.why);
}

COLD_PATH static void check_closely(struct job *job, const struct job_spec *spec,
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
    struct services *services = job->task.owner->domain->services;
    struct refusal refusal = ACCEPTED;
    if (spec->executor_size > 0 || spec->node_plus_one > 0)
        refusal = services->place(services, &job->task.place, spec->executor, spec->executor_size,
                                  spec->node_plus_one);
    if (refusal.code)
        job_refuse(job, refusal.code, "%s", refusal.why);
}

static void check_spec(struct job *job, const struct job_spec *spec, uint32_t allowed_flags)
{
    if (spec->is_small)
        return;
    /* No setting is so low that a job which fits its slab could be past it. */
    if (unlikely(!spec->kernel || job->apart || spec->args_size > LIMIT_ARGS ||
                 (spec->label_size | spec->executor_size | spec->node_plus_one | spec->flags |
                  (uint32_t)spec->priority | spec->timeout))) {
        struct job_spec copy = *spec; /* the original can then stay in registers */
        job->extras |= JOB_HAS_DUTIES;
        check_closely(job, &copy, allowed_flags);
    }
}

COLD_PATH static void keep_record(struct job *job, struct domain *domain)
{
    if (domain->records >= limit_of(USER_RECORDS)) {
        refuse_at(job, USER_RECORDS);
    } else if (outcome_export(&job->outcome) < 0) {
        job_refuse(job, -ENOMEM, "the daemon is out of memory");
    } else {
        outcome_ref(&job->outcome);
        job->kept = true;
        domain->records++;
    }
}

COLD_PATH static struct job *unmake(struct job *job, struct domain *domain)
{
    quota_give(&domain->quota);
    discard(job);
    return NULL;
}

COLD_PATH static struct job *unmake_at(struct job *job, struct domain *domain, enum limit limit)
{
    shortage_note(limit);
    return unmake(job, domain);
}

static void entrust(struct owner *owner, struct job *job, struct module_credit *credit)
{
    job->task.owner = owner;
    job->task.flow = owner->flow;
    uint64_t submitted = atomic_load_explicit(&owner->submitted, memory_order_relaxed);
    atomic_store_explicit(&owner->submitted, submitted + 1, memory_order_relaxed);
    if (credit)
        module_credit_spend(credit, job->kernel->module);
    else
        module_ref(job->kernel->module);
    atomic_store_explicit(&job->outcome.refs, 1, memory_order_release);
}

struct job *job_new(struct owner *owner, const struct job_spec *spec)
{
    struct domain *domain = owner->domain;
    phl_id id = owner_take_id(owner);
    struct job *job = build(spec, id, domain);
    if (!job)
        return NULL;
    slab_note_id(job, id);
    slab_prefetch(job->grains);
    job->pid = owner->pid;
    bool is_detached = spec->flags & PHL_DETACHED;
    entrust(is_detached ? &domain->keeper : owner, job, spec->credit);
    if (is_detached)
        keep_record(job, domain);
    check_spec(job, spec, PHL_RUN_ANYWAY | PHL_DETACHED | PHL_TIMED);
    if (!quota_take(&domain->quota))
        refuse_at(job, quota_limit_passed(&domain->quota));
    if (budget_is_overdrawn(domain_budget(domain)))
        refuse_at(job, budget_limit_passed(domain_budget(domain)));
    return job;
}

struct job *job_new_imported(const struct task *model, const struct job_spec *spec, phl_id id,
                             uint32_t pid)
{
    struct job *job = build(spec, id, model->owner->domain);
    if (unlikely(!job))
        return NULL;
    job->task.owner = model->owner;
    job->task.place = model->place;
    task_set_priority(&job->task, task_priority(model));
    job->task.flow = model->flow;
    job->pid = pid;
    job->extras = JOB_IMPORTED | (spec->kernel->is_plain && !spec->flags ? 0 : JOB_HAS_DUTIES);
    job->has_views = true;
    job->stage = JOB_STEPPING;
    atomic_init(&job->outcome.remote,
                (char *)job_args(job) + body_size_of(spec->kernel, spec->args_size));
    atomic_init(&job->outcome.word, OUTCOME_STARTED);
    atomic_store_explicit(&job->outcome.refs, 1, memory_order_release);
    return job;
}

COLD_PATH struct job *job_new_stand_in(struct owner *owner, size_t access_count, uint32_t flags)
{
    struct job *job = job_new(owner, &(struct job_spec){.kernel = &no_kernel,
                                                        .access_count = access_count,
                                                        .flags = flags & PHL_DETACHED});
    if (job)
        job_refuse(job, -ENOMEM, "the daemon is out of memory");
    return job;
}

COLD_PATH struct job *job_new_blank(struct domain *domain, phl_id id, size_t after_count)
{
    struct job *job = build(&(struct job_spec){.after_count = after_count}, id, domain);
    if (job) {
        job->task.owner = &domain->keeper;
        slab_note_id(job, id);
    }
    return job;
}

static void adopt(struct job *parent, struct family *family, struct job *job)
{
    struct place place = parent->task.place;
    job->pid = parent->pid;
    job->task.owner = parent->task.owner;
    job->task.place = (struct place){place.executor, place.executor, place.node, false};
    job->task.kind = TASK_CHILD;
    job->task.flow = parent->task.flow;
    job->parent = parent;
    job->parent_id = parent->outcome.id;
    parent->owed += GATE_CHILD;
    atomic_store_explicit(&job->outcome.refs, 1, memory_order_release);
    family_add(family, &job->outcome);
}

struct job *job_new_child(struct job *parent, const struct job_spec *spec)
{
    struct family *family = family_of(parent);
    struct domain *domain = parent->task.owner->domain;
    struct job *job = family ? build(spec, family_take_id(), domain) : NULL;
    if (!job)
        return NULL;
    if (!quota_take(&domain->quota))
        return unmake_at(job, domain, quota_limit_passed(&domain->quota));
    if (((!spec->is_small && job->apart) || spec->access_count > 0) &&
        budget_is_overdrawn(domain_budget(domain)))
        return unmake_at(job, domain, budget_limit_passed(domain_budget(domain)));
    if (!spec->is_small)
        job->flags &= (uint8_t)~PHL_DETACHED;
    if (spec->is_small || task_priority(&job->task) == PHL_PRIORITY_NORMAL)
        task_set_priority(&job->task, task_priority(&parent->task));
    adopt(parent, family, job);
    check_spec(job, spec, PHL_RUN_ANYWAY | PHL_NO_WAIT | PHL_TIMED);
    return job;
}

void job_refuse(struct job *job, int code, const char *format, ...)
{
    if (outcome_state(&job->outcome) != PHL_PENDING)
        return;
    char why[LIMIT_MESSAGE];
    va_list values;
    va_start(values, format);
    (void)vsnprintf(why, sizeof why, format, values);
    va_end(values);
    outcome_fail_with(&job->outcome,
                      outcome_error(&job->outcome, code, "the job is refused: %s", why));
}

static void enrolled(struct job *job, size_t index, struct refusal refusal, size_t waits)
{
    job->owed += waits * GATE_SIGNAL;
    if (refusal.code)
        job_refuse(job, refusal.code, "access %zu: %s", index, refusal.why);
}

HOT_PATH static void ticket_granted(struct work *work)
{
    gate_signal(job_of(container_of(work, struct ticket, work)->holder), GATE_SIGNAL, 0);
}

/* Of the last job of this thread that had an access to a partitioned value. */
static _Thread_local struct reach {
    phl_id job;
    size_t parts;
    bool lacks_a_write;
} reach;

COLD_PATH static bool count_parts(struct job *job, size_t parts, uint32_t mode)
{
    if (reach.job != job->outcome.id)
        reach = (struct reach){.job = job->outcome.id};
    reach.parts += parts;
    if (reach.parts <= JOB_PARTS_MAX)
        return true;
    reach.lacks_a_write |= (mode & PHL_RIGHT_MASK) != PHL_READ;
    job_refuse(job, -E2BIG, "its accesses reach more than the limit of %d parts", JOB_PARTS_MAX);
    return false;
}

bool job_lacks_a_write(const struct job *job)
{
    return reach.job == job->outcome.id && reach.lacks_a_write;
}

OWN_PATH static void access_in_full(struct job *job, size_t index, struct value *value,
                                    uint32_t mode)
{
    size_t waits = 0;
    struct refusal refusal = REFUSED(ESTALE, "its value's handle is stale");
    if (value && buffer_parts_of(value) > 0 && !count_parts(job, buffer_parts_of(value), mode))
        return;
    if (value)
        refusal = buffer_enroll(&job_buffers(job)[index], &job->outcome, value, mode, &waits);
    enrolled(job, index, refusal, waits);
}

void job_access(struct job *job, size_t index, struct value *value, uint32_t mode)
{
    struct buffer *buffer = &job_buffers(job)[index];
    int waits = likely(value)
                    ? buffer_enroll_direct(buffer, &job->outcome, value, mode, ticket_granted)
                    : -1;
    if (likely(waits >= 0))
        job->owed += (uint64_t)waits * GATE_SIGNAL;
    else
        access_in_full(job, index, value, mode);
}

OWN_PATH void job_borrow(struct job *job, size_t index, struct buffer *lender, size_t part,
                         uint32_t mode)
{
    size_t waits = 0;
    struct refusal refusal = REFUSED(EBADF, "the parent has no such buffer");
    if (lender)
        refusal =
            buffer_borrow(&job_buffers(job)[index], &job->outcome, lender, part, mode, &waits);
    enrolled(job, index, refusal, waits);
}

OWN_PATH void job_after(struct job *job, size_t index, struct outcome *outcome)
{
    if (outcome)
        dependency_set(&job_dependencies(job)[index], outcome);
    else
        job_refuse(job, -ESTALE, "the handle of dependency %zu is stale", index);
}

static void pass_on(struct dependency *dependency)
{
    dependency->cause = composite_cause(dependency->on);
    if (dependency->on->fault && !dependency->waiter.until_stopped)
        outcome_fail(dependency->dependent, dependency->on->fault);
}

static void dependency_ended(struct work *work)
{
    struct dependency *dependency = container_of(work, struct dependency, waiter.work);
    pass_on(dependency);
    gate_signal(job_of(dependency->dependent), GATE_SIGNAL, 0);
}

static bool is_pending(struct job *job)
{
    return outcome_state(&job->outcome) == PHL_PENDING;
}

void job_visit_dependents(struct job *job, void (*visit)(struct job *dependent, void *context),
                          void *context)
{
    if (!(outcome_word(&job->outcome) & OUTCOME_WATCHED))
        return;
    uint32_t word = outcome_lock(&job->outcome);
    for (struct work *work = job->outcome.waiters; work; work = work->next)
        if (work->run == dependency_ended)
            visit(job_of(container_of(work, struct dependency, waiter.work)->dependent), context);
    outcome_unlock(&job->outcome, word);
}

OWN_PATH static void await_dependencies(struct job *job)
{
    for (size_t i = 0; i < job->after_count && is_pending(job); i++) {
        struct dependency *dependency = &job_dependencies(job)[i];
        dependency->dependent = &job->outcome;
        dependency->waiter.work.run = dependency_ended;
        dependency->waiter.until_stopped = job->flags & PHL_RUN_ANYWAY;
        if (outcome_subscribe(dependency->on, &dependency->waiter))
            job->owed += GATE_SIGNAL;
        else
            pass_on(dependency);
    }
}

void job_launch_alone(struct job *job, const struct kernel *kernel)
{
    if (likely(kernel->is_plain && kernel_takes(kernel, job->face.args_size, 0)))
        job_schedule_as(job, READY_NOW);
    else
        job_launch(job);
}

void job_launch(struct job *job)
{
    const struct kernel *kernel = job->kernel;
    if (kernel->declares && is_pending(job))
        kernel_check(job);
    if (unlikely(job->after_count > 0))
        await_dependencies(job);
    if (!kernel->is_plain) {
        job->extras |= JOB_HAS_DUTIES;
        if (kernel->remote) {
            job->task.place.scheduler = SCHEDULER_REMOTE;
            job_schedule(job);
            return;
        }
        if ((kernel->def.flags & PHL_BLOCKING) && is_pending(job))
            job->task.place.scheduler = SCHEDULER_BLOCKING;
    }
    if (!gate_park(job, false))
        job_schedule(job);
}
