/*
 * An owner is who has submitted a job: a session, or the user's detached owner. It counts its
 * unfinished jobs, and keeps the errors that it has not seen (docs/model.md). A child has the owner
 * of its parent, but is not counted. user.h has the functions that need the owner's user too.
 *
 * Submitting uses the fields under the user's lock, and workers use those under `lock`. Each group
 * has cache lines of its own.
 */
#pragma once

#include "daemon/base/id.h"
#include "daemon/runtime/outcome/outcome.h"

#include <stdalign.h>

struct user;

struct unseen_error {
    phl_id job;
    struct error *error;
    struct outcome *record; /* a reference to the job, for the first few errors; or NULL */
};

struct owner {
    struct user *user;
    /* Called under `lock` when `finished` has risen, as the runtime's last use of the owner. */
    void (*progressed)(struct owner *owner);
    uint64_t number; /* from 1, and never reused */
    uint32_t pid;
    uint16_t flow;

    /* These four change under the user's lock. */
    alignas(64) struct id_filter ids_taken;
    struct id_block ids;
    _Atomic uint64_t submitted;
    _Atomic uint64_t coming; /* roughly how many jobs are sent, but not admitted yet */

    /* This guards the rest. `finished` may be read without it. */
    alignas(64) struct lock lock;
    _Atomic uint64_t finished;
    struct unseen_error *errors;
    size_t error_count, error_capacity;
    bool errors_lost;                /* an error was not kept, for want of memory */
    bool errors_dropped;             /* prune_errors() has dropped an unseen error */
    struct outcome *first_abandoned; /* a reference to the oldest abandoned job, or NULL */
    uint64_t abandoned_count;        /* the jobs that were canceled because the client left */
};

/* Takes over the flow. Callers outside user.c use owner_init(). */
void owner_init_with_flow(struct owner *owner, struct user *user, uint16_t flow, uint32_t pid,
                          void (*progressed)(struct owner *owner));
void owner_deinit(struct owner *owner);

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
 * Call this for a job that has failed or was canceled. The owner keeps an error, or a cancel that
 * it did not ask for, until it has seen it.
 */
void owner_keep_error(struct owner *owner, struct outcome *job);

/*
 * Returns a reference to the first kept error that the owner has not seen, or NULL. Afterwards all
 * kept errors count as seen.
 */
MUST_USE struct error *owner_take_error(struct owner *owner);

/* What an owner leaves behind. The caller gets the references. */
struct unseen {
    struct outcome *failed[LIMIT_UNSEEN_PER_SESSION]; /* the first job of each error, in order */
    size_t failed_count;
    bool has_more;
    struct outcome *first_abandoned;
    uint64_t abandoned_count;
};

/* Takes what was never seen by an owner whose client has gone and whose jobs have all finished. */
struct unseen owner_take_unseen(struct owner *owner);

/* Counts finished jobs and returns about how many are left. The owner may be gone afterwards. */
uint64_t owner_count_finished(struct owner *owner, uint64_t count);
