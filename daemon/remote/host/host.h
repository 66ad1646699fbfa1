/*
 * The daemon's side of one host process, as data. lifecycle/start.h makes one.
 *
 * The event loop has it started, talks to it, and hears of its end from its monitor. Only then is
 * it `dead`: until the process is gone it may still write to the store, so none of its jobs may
 * give up a buffer. Loans and other work hold references, which keep the shared memory mapped.
 *
 * The thread that holds the mutex controls the jobs in the window. The mutex is taken after a
 * user's lock and before those of outcomes and queues, and nobody runs a worklist under it.
 */
#pragma once

#include "daemon/remote/host/launcher.h"
#include "daemon/remote/host/loan_data.h"
#include "daemon/remote/host/parts.h"
#include "daemon/remote/host/window_data.h"

/* Is told of the events in a host's life, on the event loop. */
struct host_observer {
    /* The host has loaded its plugin. */
    void (*ready)(struct host_observer *observer, struct host *host, const void *manifest,
                  size_t size);
    /* The host has gone. `jobs` had started in it, and are about to end. */
    void (*died)(struct host_observer *observer, struct host *host, const struct task_list *jobs);
    /* The host must get no further job, so another should take its place. May be NULL. */
    void (*start_draining)(struct host_observer *observer, struct host *host);
};

struct host {
    atomic_size_t refs;
    uint64_t number; /* no other host has it, and it is not 0 */
    struct remote *remote;
    struct user *user;
    struct host_memory *memory;
    unsigned thread_count;                 /* without the one that gets no loans */
    unsigned first_spare;                  /* the threads from there on are those of spare pools */
    bool is_single_threaded;               /* this and the next two are known once it is ready */
    uint32_t hosts_wanted, jobs_most;      /* as in its phl_host_spec */
    atomic_bool is_spent;                  /* it has been sent `jobs_most` jobs */
    _Atomic pid_t pid;                     /* for messages; 0 until its monitor has said */
    atomic_bool dead;                      /* it changes under the mutex */
    atomic_bool is_rejected;               /* it has been killed for writing nonsense */
    char exit_reason[LIMIT_MESSAGE - 128]; /* what follows "the host" in a sentence, or empty */
    struct control control;
    struct monitor monitor;

    /* For the thread of a large user: see base/offload.h. */
    atomic_bool is_to_be_collected; /* whoever sets this offloads `collection` */
    struct work collection, teardown;
    struct task_list ended; /* the jobs that had started when it died */

    alignas(64) pthread_mutex_t mutex; /* guards the rest of this paragraph */
    bool has_run_kernel;
    uint32_t served; /* bytes of messages */
    struct window window;
    struct loans loans;
    struct resources resources;
    struct isolation isolation;
    bool logs_output;
    struct work *when_idle; /* or NULL; deferred once, when it needs no core any more or is dead */

    /* The event loop's. */
    struct host_observer *observer; /* NULL once it is retired */
    struct launcher *launcher;      /* NULL once it is retired */
    const struct plugin *plugin;    /* NULL until the plugin is loaded, and once it is retired */
    struct event *timer;            /* see host_timer_expired() */
    struct stopping_jobs stopping;
    LIST_ENTRY(host) draining_link; /* for its supervisor */
    bool ready;
    bool is_abandoned;
    bool is_tearing_down;
    bool missed_start_timeout;
    struct error *load_error; /* why its plugin did not load, or NULL */
    struct charge charge;     /* against the limit "hosts", until it is torn down */
    LIST_ENTRY(host) link;
};

/* On the event loop */

/* Takes the mutex. Returns false instead if that is a large user's and stays taken for 1 ms. */
bool host_lock_unless_slow(struct host *host);

/* Has the host killed. `why` follows "was killed because", and only the first reason counts. */
void host_kill(struct host *host, const char *why);

/* Keeps a copy of the reason why the host could not load its plugin. */
void host_set_load_error(struct host *host, const Phlwire__Error *error);

/*
 * Corrects a description that the host has sent, so that it names the host's own user, and queues
 * whose numbers no other host has.
 */
void host_claim_info(const struct host *host, Phlwire__JobInfo *info);

/* Makes an error from one that the host has reported. */
MUST_USE struct error *host_error(struct host *host, const Phlwire__Error *error);

/* From any thread */

static inline struct host *host_ref(struct host *host)
{
    atomic_fetch_add_explicit(&host->refs, 1, memory_order_relaxed);
    return host;
}

void host_unref(struct host *host);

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

/* Whether the host is dead or rejected, so that nothing in its memory should be read. */
static inline bool host_is_lost(struct host *host)
{
    return host_is_dead(host) || atomic_load_explicit(&host->is_rejected, memory_order_relaxed);
}

/* The size of what `memory` points to. */
size_t host_memory_size(const struct host *host);

/* Whether any of its threads may be running jobs. It takes the mutex. */
bool host_has_cores(struct host *host);

/* Has the host killed for having written nonsense. */
void host_reject(struct host *host);

/*
 * Has the monitor kill the host, and gives no reason. If the host has begun to end already, its own
 * reason is the one that users see.
 */
void host_end_process(struct host *host);

/* Starts the timer of lifecycle/stopping.h, unless that is running. */
void host_schedule_stop_check(struct host *host);

/* Under the mutex */

/* Answers a message. `asker` is as in the message, and is not 0. */
void host_answer(struct host *host, unsigned asker, const struct answer *answer);

/* Returns the flow to charge for the host's work: `flow` if it still has jobs there, or another. */
uint16_t host_flow_to_charge(const struct host *host, uint16_t flow);

/* Has the event loop look for started jobs that have been told to stop. */
void host_note_interruption(struct host *host);
