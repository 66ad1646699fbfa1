#include "daemon/runtime/user/owner.h"

#include "daemon/runtime/task/flow.h"

#include <errno.h>
#include <stdlib.h>

enum {
    FIRST_ERRORS = 16
};

void owner_init_with_flow(struct owner *owner, struct user *user, uint16_t flow, uint32_t pid,
                          void (*progressed)(struct owner *owner))
{
    static _Atomic uint64_t owners_made;
    *owner = (struct owner){
        .number = atomic_fetch_add_explicit(&owners_made, 1, memory_order_relaxed) + 1,
        .user = user,
        .progressed = progressed,
        .pid = pid,
        .flow = flow,
    };
}

static void release_error(struct unseen_error error)
{
    error_unref(error.error);
    outcome_unref(error.record);
}

void owner_deinit(struct owner *owner)
{
    lock_take(&owner->lock); /* waits for the worker that counted the last job to unlock */
    for (size_t i = 0; i < owner->error_count; i++)
        release_error(owner->errors[i]);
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

static int compare_errors(const void *left, const void *right)
{
    uintptr_t a = (uintptr_t)((const struct unseen_error *)left)->error;
    uintptr_t b = (uintptr_t)((const struct unseen_error *)right)->error;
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
    sort_errors(owner, compare_errors);
    for (size_t i = 0; i < owner->error_count; i++) {
        if (kept > 0 && owner->errors[kept - 1].error == owner->errors[i].error)
            release_error(owner->errors[i]);
        else
            owner->errors[kept++] = owner->errors[i];
    }
    owner->error_count = kept;
}

/*
 * Drops the errors that have been seen, and the jobs of all but the first few others. It also drops
 * errors that can never become the first: if only this list refers to an error, nobody can see it
 * any more, so none behind it matters. Failing jobs therefore cost bounded memory.
 */
static void prune_errors(struct owner *owner)
{
    size_t kept = 0;
    bool decided = false;
    drop_repeats(owner);
    sort_errors(owner, compare_jobs);
    for (size_t i = 0; i < owner->error_count; i++) {
        struct unseen_error error = owner->errors[i];
        bool was_seen = error_was_seen_by(error.error, owner->number);
        if (was_seen || decided) {
            owner->errors_dropped |= !was_seen;
            release_error(error);
            continue;
        }
        if (kept >= LIMIT_UNSEEN_PER_SESSION) {
            outcome_unref(error.record);
            error.record = NULL;
            decided = atomic_load_explicit(&error.error->refs, memory_order_acquire) == 1;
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

static void add_abandoned(struct owner *owner, struct outcome *job)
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

COLD_PATH void owner_keep_error(struct owner *owner, struct outcome *job)
{
    if (job->error->is_from_disconnect && job->error->canceler.owner == owner->number)
        add_abandoned(owner, job);
    if (!error_is_unexpected(job->error, owner->number) || !owner->progressed)
        return;
    lock_take(&owner->lock);
    if (owner->error_count < owner->error_capacity || make_room(owner))
        owner->errors[owner->error_count++] =
            (struct unseen_error){job->id, error_ref(job->error), outcome_ref(job)};
    else
        owner->errors_lost = true;
    lock_drop(&owner->lock);
}

struct error *owner_take_error(struct owner *owner)
{
    static const struct outcome nowhere = {.kernel = ""};
    struct error *first = NULL;
    lock_take(&owner->lock);
    sort_errors(owner, compare_jobs);
    for (size_t i = 0; i < owner->error_count; i++) {
        struct error *error = owner->errors[i].error;
        if (!first && !error_was_seen_by(error, owner->number))
            first = error_ref(error);
        error_mark_seen(error, owner->number);
        release_error(owner->errors[i]);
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
