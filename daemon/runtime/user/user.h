/*
 * A user is one user's world: values, names and the order in which jobs enroll. An owner is who
 * submitted a job there and wants to know when all are finished.
 */
#pragma once

#include "daemon/base/id.h"
#include "daemon/base/quota.h"
#include "daemon/runtime/user/services.h"
#include "daemon/runtime/value/storage.h"

#include <pthread.h>
#include <stdalign.h>

struct unseen_error {
    phl_id job;
    struct error *error;
    struct outcome *record; /* a reference to the job, for the first few errors; or NULL */
};

struct owner {
    struct user *user;
    /* Called under `lock` when `finished` has risen. It is the core's last use of the owner. */
    void (*progressed)(struct owner *owner);
    uint64_t number; /* from 1, and never reused */
    uint32_t pid;
    uint16_t flow;

    /* These four change under the user's lock. */
    alignas(64) struct id_filter ids_taken;
    struct id_block ids;
    _Atomic uint64_t submitted;
    _Atomic uint64_t coming; /* about as many more are sent, but not admitted yet */

    alignas(64) struct lock lock;
    _Atomic uint64_t finished;
    struct unseen_error *errors;
    size_t error_count, error_capacity;
    bool errors_lost;                /* for want of memory */
    bool errors_dropped;             /* behind one that can no longer be seen */
    struct outcome *first_abandoned; /* a reference, or NULL */
    uint64_t abandoned_count;        /* of the jobs that its going away has canceled */
};

struct user {
    /*
     * Whoever enrolls a client's job or buffer holds this, so all accesses of a job enroll in one
     * step. It also guards the names and the records. Nobody runs a worklist under it.
     */
    pthread_mutex_t mutex;
    uint32_t uid;
    struct storage *storage;
    struct services *services;
    void *names;
    uint64_t name_clock;
    struct meter records;
    struct meter hosts, plugins; /* each has the limit "hosts" */
    size_t name_bytes;           /* the event loop's: see LIMIT_NAMES */
    struct owner detached;       /* owns the detached jobs */
    struct quota quota;
    _Atomic uint64_t failed, canceled; /* of the jobs that clients submitted */
};

/* In a checked build, the user whose lock this thread holds, or NULL. */
extern _Thread_local const struct user *locked_user;

static inline void user_note_locked(const struct user *user)
{
    debug_assert(!locked_user);
    if (CHECKS_ARE_ON)
        locked_user = user;
    worklist_forbid();
}

static inline void user_lock(struct user *user)
{
    pthread_mutex_lock(&user->mutex);
    user_note_locked(user);
}

static inline bool user_try_lock(struct user *user)
{
    if (pthread_mutex_trylock(&user->mutex) != 0)
        return false;
    user_note_locked(user);
    return true;
}

static inline void user_unlock(struct user *user)
{
    debug_assert(locked_user == user);
    if (CHECKS_ARE_ON)
        locked_user = NULL;
    worklist_allow();
    pthread_mutex_unlock(&user->mutex);
}

static inline struct budget *user_budget(const struct user *user)
{
    return &user->storage->budget;
}

/* Whether so much has been refused, and still takes room, that refusing is no longer enough. */
bool user_is_overrun(struct user *user, enum limit *limit);

void user_init(struct user *user, uint32_t uid, struct storage *storage, struct services *services);

/* All its jobs have finished, and its names, records, plugins and values are gone. */
void user_deinit(struct user *user);

/* `progressed` may be NULL. Such an owner is nobody's, and keeps no errors. */
void owner_init(struct owner *owner, struct user *user, uint32_t pid,
                void (*progressed)(struct owner *owner));
void owner_deinit(struct owner *owner);

/* Under the user's lock. */
static inline phl_id owner_take_id(struct owner *owner)
{
    debug_assert(locked_user == owner->user);
    return id_take(&owner->ids, &owner->ids_taken);
}

static inline uint64_t owner_unfinished(struct owner *owner)
{
    uint64_t finished = atomic_load_explicit(&owner->finished, memory_order_acquire);
    return atomic_load_explicit(&owner->submitted, memory_order_relaxed) - finished;
}

static inline struct canceler owner_as_canceler(const struct owner *owner)
{
    return (struct canceler){.owner = owner->number};
}

/*
 * Counts a job that failed or was canceled. It keeps an error that counts as an error for the owner
 * until the owner has looked at it.
 */
void owner_note_error(struct owner *owner, struct outcome *job);

/* The first kept error that it has not looked at, or NULL. Afterwards it has seen them all. */
MUST_USE struct error *owner_take_error(struct owner *owner);

/* The caller gets the references. */
struct unseen {
    struct outcome *failed[LIMIT_UNSEEN_PER_SESSION]; /* the first job of each error, in order */
    size_t failed_count;
    bool has_more;
    struct outcome *first_abandoned;
    uint64_t abandoned_count;
};

/* For an owner that has gone, and whose jobs have all finished. */
struct unseen owner_take_unseen(struct owner *owner);

/* Counts finished jobs and returns about how many are left. The owner may be gone afterwards. */
uint64_t owner_count_finished(struct owner *owner, uint64_t count);

/* For a client's next outcome, under the user's lock. */
static inline struct provenance provenance_of(struct owner *owner)
{
    return (struct provenance){.id = owner_take_id(owner),
                               .uid = owner->user->uid,
                               .pid = owner->pid,
                               .owner = owner->number};
}
