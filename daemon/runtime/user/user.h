/*
 * What the runtime keeps for one Unix user: the lock that orders their jobs, their storage and
 * names, and their use of the limits. Jobs of different users never share a value.
 */
#pragma once

#include "daemon/base/quota.h"
#include "daemon/runtime/user/owner.h"
#include "daemon/runtime/user/services.h"
#include "daemon/runtime/value/storage.h"

#include <pthread.h>

struct user {
    /*
     * The user's lock. Whoever enrolls a client's job or buffer holds it, so all accesses of a job
     * enroll in one step. It also guards the names, the records and the handles of the user's
     * sessions. It is taken once for a request or a batch of jobs, and never for a child. Nobody
     * runs a worklist under it.
     */
    pthread_mutex_t mutex;
    uint32_t uid;
    struct storage *storage;
    struct services *services;
    void *names;
    uint64_t name_clock;
    struct meter records;
    struct meter hosts, plugins; /* each has the limit "hosts" */
    size_t name_bytes;           /* for LIMIT_NAMES; only the event loop uses it */
    struct owner detached;       /* owns the detached jobs */
    struct quota quota;
    _Atomic uint64_t failed, canceled; /* counts of the jobs that clients submitted */
};

/* In a checked build, the user whose lock this thread holds, or NULL. */
extern _Thread_local const struct user *locked_user;

static inline void user_track_lock(const struct user *user)
{
    debug_assert(!locked_user);
    if (CHECKS_ARE_ON)
        locked_user = user;
    worklist_forbid();
}

static inline void user_lock(struct user *user)
{
    pthread_mutex_lock(&user->mutex);
    user_track_lock(user);
}

static inline bool user_try_lock(struct user *user)
{
    if (pthread_mutex_trylock(&user->mutex) != 0)
        return false;
    user_track_lock(user);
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

/*
 * Whether refused jobs, which still take room, have put the user so far past a limit that refusing
 * no longer bounds the memory. `*limit` is set to that limit.
 */
bool user_is_far_over_limit(struct user *user, enum limit *limit);

/* Counts a client's job that has ended with this error or cancel. */
void user_count_error(struct user *user, const struct error *error);

void user_init(struct user *user, uint32_t uid, struct storage *storage, struct services *services);

/* All the user's jobs must have finished, and its names, records, plugins and values be gone. */
void user_deinit(struct user *user);

/* Makes an owner for a session of the user. An owner without `progressed` keeps no errors. */
void owner_init(struct owner *owner, struct user *user, uint32_t pid,
                void (*progressed)(struct owner *owner));

/* Takes the id for a client's next outcome, under the user's lock. */
static inline phl_id owner_take_id(struct owner *owner)
{
    debug_assert(locked_user == owner->user);
    return id_take(&owner->ids, &owner->ids_taken);
}

/* Describes a client's next future, and takes its id. The caller holds the user's lock. */
static inline struct future_spec future_spec_of(struct owner *owner)
{
    return (struct future_spec){.id = owner_take_id(owner),
                                .uid = owner->user->uid,
                                .pid = owner->pid,
                                .owner = owner->number};
}
