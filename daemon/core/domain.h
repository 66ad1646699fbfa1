/*
 * A domain is one user's world: values, names and the order in which jobs enroll. An owner is who
 * submitted a job there and wants to know when all are finished.
 */
#pragma once

#include "daemon/core/id.h"
#include "daemon/core/outcome.h"
#include "daemon/core/quota.h"
#include "daemon/core/scheduler.h"
#include "daemon/core/storage.h"

#include <pthread.h>
#include <stdalign.h>

struct domain;
struct provenance;
struct workqueue_item;

/* What the core asks of the process around it, from any thread. */
struct services {
    /* Fails the outcome with -ETIMEDOUT unless it is final by then. 0 or -ENOMEM. */
    int (*start_timer)(struct services *services, struct outcome *outcome, uint64_t nanoseconds);
    /* An outcome that is done at that time, or NULL without memory. */
    struct outcome *(*new_timer)(struct services *services, uint64_t nanoseconds,
                                 const struct provenance *from);
    /* Puts the executor with that name, if any, and the NUMA node into a job's place. */
    struct refusal (*place)(struct services *services, struct place *place, const char *executor,
                            size_t size, uint32_t node_plus_one);
    /* A job whose place is `counted` will not be scheduled again. */
    void (*unplace)(struct services *services, struct place place);
    /* How many workers the executor of that place has. */
    unsigned (*count_workers)(struct services *services, struct place place);
    /* An error arrived after its outcome was final. */
    void (*late_error)(struct services *services, const struct fault *fault);

    /* These two are NULL in a host. */

    /* Queues bulk work on so many bytes (offload.h). False if the caller must do it itself. */
    bool (*start_bulk)(struct domain *domain, struct workqueue_item *item, size_t size);
    /* Whether the executor of that place must repeat its order of steps. */
    bool (*is_deterministic)(struct services *services, struct place place);

    bool is_host;
};

struct unseen_error {
    phl_id job;
    struct fault *fault;
    struct outcome *record; /* a reference to the job, for the first few errors; or NULL */
};

struct owner {
    struct domain *domain;
    /* Called under `lock` when `finished` has risen. It is the core's last use of the owner. */
    void (*progressed)(struct owner *owner);
    uint64_t number; /* from 1, and never reused */
    uint32_t pid;
    uint16_t flow;

    /* These four change under the domain's lock. */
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

struct domain {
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
    size_t records;
    size_t hosts, plugins, name_bytes; /* the event loop's: see USER_HOSTS and LIMIT_NAMES */
    struct owner keeper;               /* owns the detached jobs */
    struct quota quota;
    _Atomic uint64_t failed, canceled; /* of the jobs that clients submitted */
};

static inline struct budget *domain_budget(const struct domain *domain)
{
    return &domain->storage->budget;
}

/* Whether so much has been refused, and still takes room, that refusing is no longer enough. */
bool domain_is_overrun(struct domain *domain, enum limit *limit);

void domain_init(struct domain *domain, uint32_t uid, struct storage *storage,
                 struct services *services);

/* All its jobs have finished, and its names and records are gone. */
void domain_deinit(struct domain *domain);

/* `progressed` may be NULL. Such an owner is nobody's, and keeps no errors. */
void owner_init(struct owner *owner, struct domain *domain, uint32_t pid,
                void (*progressed)(struct owner *owner));
void owner_deinit(struct owner *owner);

/* Under the domain's lock. */
static inline phl_id owner_take_id(struct owner *owner)
{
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
 * Counts a job that failed or was canceled. It keeps a fault that counts as an error for the owner
 * until the owner has looked at it.
 */
void owner_note_fault(struct owner *owner, struct outcome *job);

/* The first kept error that it has not looked at, or NULL. Afterwards it has seen them all. */
struct fault *owner_take_error(struct owner *owner);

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
