#include "daemon/core/domain.h"

#include "daemon/core/flow.h"

#include <errno.h>
#include <stdlib.h>

enum {
    FIRST_ERRORS = 16,
    OVERRUN_JOBS = 1 << 18,
};

void domain_init(struct domain *domain, uint32_t uid, struct storage *storage,
                 struct services *services)
{
    *domain = (struct domain){
        .mutex = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
        .uid = uid,
        .storage = storage,
        .services = services,
    };
    owner_init(&domain->keeper, domain, 0, NULL);
}

void domain_deinit(struct domain *domain)
{
    quota_return_credit();
    owner_deinit(&domain->keeper);
    pthread_mutex_destroy(&domain->mutex);
}

bool domain_is_overrun(struct domain *domain, enum limit *limit)
{
    bool jobs = quota_taken(&domain->quota) > limit_of(USER_JOBS) + OVERRUN_JOBS;
    *limit = jobs ? USER_JOBS : budget_limit_passed(domain_budget(domain));
    return jobs || (quota_taken(&domain->quota) > MODEST_JOBS && total_is_overrun()) ||
           budget_is_overrun(domain_budget(domain));
}

void owner_init(struct owner *owner, struct domain *domain, uint32_t pid,
                void (*progressed)(struct owner *owner))
{
    static _Atomic uint64_t owners_made;
    *owner = (struct owner){
        .number = atomic_fetch_add_explicit(&owners_made, 1, memory_order_relaxed) + 1,
        .domain = domain,
        .progressed = progressed,
        .pid = pid,
        .flow = owner == &domain->keeper ? flow_new_user() : flow_new(domain->keeper.flow),
    };
}

static void let_go(struct unseen_error error)
{
    fault_unref(error.fault);
    outcome_unref(error.record);
}

void owner_deinit(struct owner *owner)
{
    lock_take(&owner->lock); /* the worker that counted the last job has let go */
    for (size_t i = 0; i < owner->error_count; i++)
        let_go(owner->errors[i]);
    free(owner->errors);
    outcome_unref(owner->first_abandoned);
    flow_free(owner->flow);
}

static int compare_jobs(const void *left, const void *right)
{
    phl_id a = ((const struct unseen_error *)left)->job;
    phl_id b = ((const struct unseen_error *)right)->job;
    return (a > b) - (a < b);
}

static int compare_faults(const void *left, const void *right)
{
    uintptr_t a = (uintptr_t)((const struct unseen_error *)left)->fault;
    uintptr_t b = (uintptr_t)((const struct unseen_error *)right)->fault;
    return a != b ? (a > b) - (a < b) : compare_jobs(left, right);
}

static void sort_errors(struct owner *owner, int (*compare)(const void *, const void *))
{
    if (owner->error_count > 1)
        qsort(owner->errors, owner->error_count, sizeof *owner->errors, compare);
}

/* Keeps the first job of each error. */
static void drop_repeats(struct owner *owner)
{
    size_t kept = 0;
    sort_errors(owner, compare_faults);
    for (size_t i = 0; i < owner->error_count; i++) {
        if (kept > 0 && owner->errors[kept - 1].fault == owner->errors[i].fault)
            let_go(owner->errors[i]);
        else
            owner->errors[kept++] = owner->errors[i];
    }
    owner->error_count = kept;
}

/*
 * Keeps the jobs of the first few unseen errors. Beyond those, it drops the errors that cannot
 * become the first. One that only this list still holds can never be looked at, so none behind it
 * matters: failing jobs cost bounded memory.
 */
static void prune_errors(struct owner *owner)
{
    size_t kept = 0;
    bool decided = false;
    drop_repeats(owner);
    sort_errors(owner, compare_jobs);
    for (size_t i = 0; i < owner->error_count; i++) {
        struct unseen_error error = owner->errors[i];
        bool was_seen = fault_was_seen_by(error.fault, owner->number);
        if (was_seen || decided) {
            owner->errors_dropped |= !was_seen;
            let_go(error);
            continue;
        }
        if (kept >= LIMIT_UNSEEN_PER_SESSION) {
            outcome_unref(error.record);
            error.record = NULL;
            decided = atomic_load_explicit(&error.fault->refs, memory_order_acquire) == 1;
        }
        owner->errors[kept++] = error;
    }
    owner->error_count = kept;
}

static bool make_room(struct owner *owner)
{
    prune_errors(owner);
    size_t capacity = 2 * owner->error_count + FIRST_ERRORS;
    if (capacity <= owner->error_capacity)
        return true;
    struct unseen_error *errors = reallocarray(owner->errors, capacity, sizeof *errors);
    if (!errors)
        return false;
    owner->errors = errors;
    owner->error_capacity = capacity;
    return true;
}

static void note_abandoned(struct owner *owner, struct outcome *job)
{
    struct outcome *later = NULL;
    lock_take(&owner->lock);
    if (owner->abandoned_count++ == 0 || job->id < owner->first_abandoned->id) {
        later = owner->first_abandoned;
        owner->first_abandoned = outcome_ref(job);
    }
    lock_drop(&owner->lock);
    outcome_unref(later);
}

COLD_PATH void owner_note_fault(struct owner *owner, struct outcome *job)
{
    bool failed = job->fault->state == PHL_ERROR;
    atomic_fetch_add_explicit(failed ? &owner->domain->failed : &owner->domain->canceled, 1,
                              memory_order_relaxed);
    if (job->fault->is_from_disconnect && job->fault->canceler.owner == owner->number)
        note_abandoned(owner, job);
    if (!fault_counts_as_error(job->fault, owner->number) || !owner->progressed)
        return;
    lock_take(&owner->lock);
    if (owner->error_count < owner->error_capacity || make_room(owner))
        owner->errors[owner->error_count++] =
            (struct unseen_error){job->id, fault_ref(job->fault), outcome_ref(job)};
    else
        owner->errors_lost = true;
    lock_drop(&owner->lock);
}

struct fault *owner_take_error(struct owner *owner)
{
    static const struct outcome nowhere = {.kernel = ""};
    struct fault *first = NULL;
    lock_take(&owner->lock);
    sort_errors(owner, compare_jobs);
    for (size_t i = 0; i < owner->error_count; i++) {
        struct fault *fault = owner->errors[i].fault;
        if (!first && !fault_was_seen_by(fault, owner->number))
            first = fault_ref(fault);
        fault_look(fault, owner->number);
        let_go(owner->errors[i]);
    }
    if (!first && owner->errors_lost)
        first = outcome_error(&nowhere, -ENOMEM, "a job failed while the daemon was out of memory");
    owner->error_count = 0;
    owner->errors_lost = owner->errors_dropped = false;
    lock_drop(&owner->lock);
    return first;
}

struct unseen owner_take_unseen(struct owner *owner)
{
    lock_take(&owner->lock);
    prune_errors(owner);
    struct unseen unseen = {
        .has_more = owner->errors_lost || owner->errors_dropped,
        .first_abandoned = owner->first_abandoned,
        .abandoned_count = owner->abandoned_count,
    };
    owner->first_abandoned = NULL;
    for (size_t i = 0; i < owner->error_count; i++) {
        struct unseen_error *error = &owner->errors[i];
        if (error->record)
            unseen.failed[unseen.failed_count++] = error->record;
        else
            unseen.has_more = true;
        error->record = NULL;
    }
    lock_drop(&owner->lock);
    return unseen;
}

uint64_t owner_count_finished(struct owner *owner, uint64_t count)
{
    lock_take(&owner->lock);
    count += atomic_load_explicit(&owner->finished, memory_order_relaxed);
    atomic_store_explicit(&owner->finished, count, memory_order_release);
    uint64_t left =
        owner_unfinished(owner) + atomic_load_explicit(&owner->coming, memory_order_relaxed);
    if (owner->progressed)
        owner->progressed(owner);
    lock_drop(&owner->lock);
    return left;
}
