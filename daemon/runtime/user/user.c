#include "daemon/runtime/user/user.h"

#include "daemon/runtime/task/flow.h"

#include <errno.h>
#include <stdlib.h>

enum {
    FIRST_ERRORS = 16,
    OVERRUN_JOBS = 1 << 18,
};

_Thread_local const struct user *locked_user;

void user_init(struct user *user, uint32_t uid, struct storage *storage, struct services *services)
{
    *user = (struct user){
        .mutex = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
        .uid = uid,
        .storage = storage,
        .services = services,
    };
    owner_init(&user->detached, user, 0, NULL);
}

void user_deinit(struct user *user)
{
    assert(!user->names && owner_unfinished(&user->detached) == 0);
    meter_deinit(&user->records);
    meter_deinit(&user->hosts);
    meter_deinit(&user->plugins);
    meter_deinit(&user_budget(user)->meter);
    quota_return_credit();
    owner_deinit(&user->detached);
    pthread_mutex_destroy(&user->mutex);
}

bool user_is_overrun(struct user *user, enum limit *limit)
{
    bool jobs = quota_taken(&user->quota) > limit_of(USER_JOBS) + OVERRUN_JOBS;
    *limit = jobs ? USER_JOBS : budget_limit_passed(user_budget(user));
    return jobs || (quota_taken(&user->quota) > MODEST_JOBS && total_is_overrun()) ||
           budget_is_overrun(user_budget(user));
}

void owner_init(struct owner *owner, struct user *user, uint32_t pid,
                void (*progressed)(struct owner *owner))
{
    static _Atomic uint64_t owners_made;
    *owner = (struct owner){
        .number = atomic_fetch_add_explicit(&owners_made, 1, memory_order_relaxed) + 1,
        .user = user,
        .progressed = progressed,
        .pid = pid,
        .flow = owner == &user->detached ? flow_new_user() : flow_new(user->detached.flow),
    };
}

static void let_go(struct unseen_error error)
{
    error_unref(error.error);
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
        bool was_seen = error_was_seen_by(error.error, owner->number);
        if (was_seen || decided) {
            owner->errors_dropped |= !was_seen;
            let_go(error);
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

COLD_PATH void owner_note_error(struct owner *owner, struct outcome *job)
{
    bool failed = job->error->state == PHL_ERROR;
    atomic_fetch_add_explicit(failed ? &owner->user->failed : &owner->user->canceled, 1,
                              memory_order_relaxed);
    if (job->error->is_from_disconnect && job->error->canceler.owner == owner->number)
        note_abandoned(owner, job);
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
