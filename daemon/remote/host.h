/*
 * The daemon's side of one host process.
 *
 * The event loop has it started, talks to it, and hears of its end from its monitor. Only then is
 * it `dead`: until the process is gone it may still write to the store, so none of its jobs may
 * give up a buffer. Loans and others hold references, which keep the shared memory.
 *
 * Whoever holds the mutex owns the jobs in its window. It is taken after a user's lock and before
 * those of outcomes and queues, and nobody runs a worklist under it.
 */
#pragma once

#include "daemon/remote/control.h"
#include "daemon/remote/isolation.h"
#include "daemon/remote/loan.h"
#include "daemon/remote/monitor.h"
#include "daemon/remote/remote.h"
#include "daemon/remote/resources.h"
#include "daemon/remote/stopping.h"
#include "daemon/remote/window.h"

/* Who is told of a host's life, on the event loop. */
struct host_keeper {
    void (*ready)(struct host_keeper *keeper, struct host *host, const void *manifest, size_t size);
    /* `jobs` had started in it, and are about to end. */
    void (*died)(struct host_keeper *keeper, struct host *host, const struct task_list *jobs);
    /* It must get no further job, and another host takes its place. May be NULL. */
    void (*set_aside)(struct host_keeper *keeper, struct host *host);
};

struct host {
    atomic_size_t refs;
    uint64_t number; /* no other host has it, and it is not 0 */
    struct remote *remote;
    struct user *user;
    struct host_memory *memory;
    unsigned thread_count;          /* without the one that has no turn */
    unsigned first_spare;           /* the threads from there on are those of spare pools */
    bool is_single_threaded;        /* known once it is ready */
    _Atomic pid_t pid;              /* for messages; 0 until its monitor has said */
    atomic_bool dead;               /* it changes under the mutex */
    atomic_bool garbled;            /* it has been killed for what it wrote */
    char fate[LIMIT_MESSAGE - 128]; /* once dead: what follows "the host" in a sentence */
    struct control control;
    struct monitor monitor;

    /* For the thread of a large user: see base/offload.h. */
    atomic_bool is_to_be_collected; /* whoever sets this offloads `collection` */
    struct work collection, burial;
    struct task_list ended; /* the jobs that had started when it died */

    alignas(64) pthread_mutex_t mutex;
    bool used;       /* a kernel has run in it */
    uint32_t served; /* bytes of messages */
    struct window window;
    struct loans loans;
    struct resources resources;
    struct isolation isolation;
    bool logs_output;
    struct work *when_idle; /* or NULL; deferred once, when it needs no core any more or is dead */

    /* The event loop's. */
    struct host_keeper *keeper;  /* NULL once it is retired */
    struct launcher *launcher;   /* likewise */
    const struct plugin *plugin; /* or NULL */
    struct event *patience;
    struct stopping_jobs stopping;
    LIST_ENTRY(host) aside_link; /* for its keeper */
    bool ready;
    bool is_abandoned;
    bool is_being_buried;
    bool overdue;         /* it was killed for not starting in time */
    struct error *unfit;  /* why its plugin did not load, or NULL */
    struct charge charge; /* against the limit "hosts", until it is buried */
    LIST_ENTRY(host) link;
};

/* On the event loop. The host has a reference to itself until it is dead. */
struct host *host_start(struct remote *remote, struct user *user, struct launcher *launcher,
                        struct host_keeper *keeper, struct error **error);

/*
 * Kills it, and soon counts it as dead even if its monitor does not say so. For when that cannot,
 * or when the host can no longer harm a value.
 */
void host_abandon(struct host *host);

/* It lets go of its program's streams. */
void host_log_output(struct host *host);

/* Its socket has ended. */
void host_hung_up(struct host *host);

/* Its process has gone. This drops its reference to itself, now or later. */
void host_bury(struct host *host);

/* For work that can pass through all of its jobs, or those of its user. */
void host_run_or_offload(struct host *host, struct work *work);

/* Takes the mutex, unless that is a large user's and stays taken for a millisecond. */
bool host_lock_unless_slow(struct host *host);

void host_note_unfit(struct host *host, const Phlwire__Error *error);

/* `why` follows "was killed because". */
void host_kill(struct host *host, const char *why);

/* For one that has no jobs: it runs its fini hook and ends, and its keeper hears no more. */
void host_retire(struct host *host);

/* It has loaded its plugin. */
void host_became_ready(struct host *host, const Phlwire__HostReport *report);

/* Makes a description that it has sent one of its own user's, with queues that no other has. */
void host_claim_info(const struct host *host, Phlwire__JobInfo *info);

/* A new error from an error that it has reported. */
MUST_USE struct error *host_error(struct host *host, const Phlwire__Error *error);

/* From any thread. */

static inline struct host *host_ref(struct host *host)
{
    atomic_fetch_add_explicit(&host->refs, 1, memory_order_relaxed);
    return host;
}

void host_unref(struct host *host);

/* Under the mutex. `asker` is as in the message, and not 0. */
void host_answer(struct host *host, unsigned asker, const struct answer *answer);

static inline void host_lock(struct host *host)
{
    pthread_mutex_lock(&host->mutex);
    worklist_forbid();
}

static inline void host_unlock(struct host *host)
{
    worklist_allow();
    pthread_mutex_unlock(&host->mutex);
}

static inline bool host_is_dead(struct host *host)
{
    return atomic_load_explicit(&host->dead, memory_order_acquire);
}

/* Whether it is dead, or about to be for what it wrote. */
static inline bool host_is_lost(struct host *host)
{
    return host_is_dead(host) || atomic_load_explicit(&host->garbled, memory_order_relaxed);
}

/* Under the mutex. Defers `when_idle` if it is due. */
void host_check_idle(struct host *host);

/* Whether any of its threads may be running jobs. */
bool host_has_cores(struct host *host);

/* Kills it for having written nonsense. */
void host_reject(struct host *host);

/*
 * Kills it with no reason of the daemon's own. A signal cannot change how one ends that has begun
 * to.
 */
void host_end_process(struct host *host);
