/*
 * The daemon's side of one host process.
 *
 * The event loop starts it, answers its notes and reaps it. Only then is it `dead`: until the
 * process is gone it may still write to the store, so none of its jobs may give up a buffer.
 * Workers and stays hold references, which keep the shared memory.
 */
#pragma once

#include "daemon/fence/fence.h"
#include "daemon/fence/stay.h"
#include "daemon/host/protocol.h"

enum {
    HOST_BARRED = 1
};

/* Who is told of a host's life, on the event loop. */
struct host_keeper {
    void (*ready)(struct host_keeper *keeper, const void *manifest, size_t size);
    void (*died)(struct host_keeper *keeper, struct host *host);
};

struct host {
    atomic_size_t refs;
    _Atomic uint64_t entries; /* HOST_BARRED, and above it a count: see host_enter() */
    struct host_memory *memory;
    size_t lane_count;
    struct promises promises;
    struct stays stays;
    atomic_bool used; /* a kernel has run in it */
    atomic_bool dead;
    atomic_bool garbled;          /* a worker has killed it for what it wrote */
    char fate[LIMIT_MESSAGE / 2]; /* once dead: what follows "the host" in a sentence */
    uint32_t uid;
    pid_t pid;
    int pidfd;

    /* The event loop's. */
    struct fence *fence;
    struct host_keeper *keeper;  /* NULL once it is retired */
    const struct plugin *plugin; /* or NULL */
    struct event *talk, *exited, *patience;
    bool ready;
    bool overdue;           /* it was killed for not starting in time */
    int unfit_code;         /* its plugin did not load, or 0 */
    struct complaint unfit; /* and why */
    LIST_ENTRY(host) link;

    bool lane_is_open[]; /* each is its worker's */
};

/* On the event loop. The host has a reference to itself until it is reaped. 0 or -errno. */
int host_start(struct fence *fence, struct domain *domain, int image, struct host_keeper *keeper,
               struct host **started);

/* `why` follows "was killed because". */
void host_kill(struct host *host, const char *why);

/* For a job of its plugin and user: whether the job is in this host, and not waiting for the next.
 */
bool host_has(struct host *host, struct job *job);

/*
 * To kill a host only if no pending job is in it: read its entries, look at the jobs, and bar it.
 * That fails if pending jobs have entered since the reading, and otherwise none ever will.
 */
static inline uint64_t host_entries(struct host *host)
{
    return atomic_load(&host->entries);
}

static inline bool host_bar(struct host *host, uint64_t entries)
{
    return atomic_compare_exchange_strong(&host->entries, &entries, entries | HOST_BARRED);
}

/* For one that has no jobs: it runs its fini hook and ends, and its keeper hears no more. */
void host_retire(struct host *host);

/* From any thread. */

static inline struct host *host_ref(struct host *host)
{
    atomic_fetch_add_explicit(&host->refs, 1, memory_order_relaxed);
    return host;
}

void host_unref(struct host *host);

static inline bool host_is_dead(struct host *host)
{
    return atomic_load_explicit(&host->dead, memory_order_acquire);
}

/* Precedes handing over steps of pending jobs. False if the host is barred, and about to die. */
static inline bool host_enter(struct host *host)
{
    return !(atomic_fetch_add(&host->entries, 2 * (uint64_t)HOST_BARRED) & HOST_BARRED);
}

/* The lane of the calling worker, which the host is asked to serve. */
struct lane *host_lane(struct host *host);

/* Kills it for having written nonsense to its lane. */
void host_reject(struct host *host);

/* The error of an outcome that a dead host took with it. `host` is a struct host. */
struct fault *host_blame(const struct outcome *outcome, void *host);
