/*
 * Which host a job goes to. A fenced plugin has a *supervisor* for each user who calls it, which
 * runs one host after another. A job that finds no host waits with the supervisor, without a
 * worker, and the event loop starts one (lifecycle/restart.h).
 *
 * The hosts of a kept plugin serve several sessions. Each session that had a job under way when
 * such a host died is *isolated*: it has a supervisor of its own from then on. So one that crashes
 * harms the others only once. isolation.h has another reason to isolate a session.
 *
 * A single-threaded plugin has several hosts, by default up to one for each worker. Its ready jobs
 * wait here in the order of their arrival. A host is given a batch of them (forward.h), and counts
 * as busy until it needs no core any more. A session that finds all of them busy with other
 * sessions' jobs is isolated too.
 *
 * A host's mutex is taken before the plugin's, and the plugin's before a supervisor's.
 */
#pragma once

#include "daemon/host/protocol/manifest.h"
#include "daemon/remote/host/host.h"
#include "daemon/runtime/plugin/plugin.h"

/* load.c makes and frees it. */
struct fenced_plugin {
    struct plugin plugin;
    struct remote *remote;
    struct descriptor descriptor;
    bool is_kept, is_single_threaded;
    unsigned replica_count;       /* of each supervisor */
    atomic_size_t isolated_count; /* sessions */

    pthread_mutex_t mutex; /* guards the list */
    LIST_HEAD(, supervisor) supervisors;

    /* The event loop's. */
    struct user *user;          /* who loaded it */
    const struct owner *loader; /* as in its load, until it lets go of that session's streams */
    struct launcher launcher;
    void *manifest;
    size_t manifest_size;
    struct charge manifest_charge;
    struct charge charge; /* one of its user's plugins */
    struct event *unload;
    struct fair_entry unloading;
    struct remote_load *load;            /* until it has loaded */
    struct host_observer first_observer; /* of its first host, until then */
    struct manifest_reading *reading;    /* while another thread makes its kernels, or NULL */
    LIST_ENTRY(fenced_plugin) link;
};

/* The place for one host of a supervisor. When that host dies, the next takes the same place. */
struct replica {
    struct supervisor *supervisor;
    struct host_observer observer;
    struct host *host; /* the event loop's: ready or starting, or NULL */

    /* These three are under the supervisor's mutex. */
    struct host *ready; /* or NULL */
    bool is_busy;
    const struct owner *owner; /* of its last job; only ever compared */

    struct work idle; /* for the host's `when_idle` */
};

struct supervisor {
    atomic_size_t refs; /* the plugin's, and one for each busy replica */
    struct fenced_plugin *fenced;
    struct user *user;
    const struct owner *owner; /* that is isolated, or NULL for the user's others */
    struct event *start_event; /* asks the event loop for a host */
    struct fair_entry starting;
    LIST_ENTRY(supervisor) link;

    pthread_mutex_t mutex;
    struct task_list waiting; /* these jobs keep the plugin, and so the supervisor */
    struct task *last_urgent; /* the last of them that came with high priority, or NULL */

    /* The event loop's. */
    LIST_HEAD(, host) draining; /* hosts that only finish the jobs that have started in them */
    uint64_t started;           /* when the last host was started */
    uint64_t backoff;           /* the delay after the next death, if that host's life is short */
    uint64_t not_before;
    unsigned failed_starts;               /* hosts in a row that died before they ran a kernel */
    char exit_reason[LIMIT_MESSAGE - 64]; /* of the last host that died */

    struct replica *replicas;
};

static inline struct fenced_plugin *fenced_of(const struct kernel *kernel)
{
    return container_of(kernel->module, struct fenced_plugin, plugin.module);
}

/* Under the plugin's mutex, unless no other thread knows the plugin yet */

/* Adds a supervisor to the plugin, which keeps the reference. Returns NULL without memory. */
struct supervisor *supervisor_new(struct fenced_plugin *fenced, struct user *user,
                                  const struct owner *owner);

/*
 * Gives the first supervisor as many replicas as the plugin has turned out to need. Returns false
 * without memory.
 */
bool supervisor_resize(struct supervisor *supervisor, unsigned replica_count);

/* Returns the supervisor for exactly that owner, which may be NULL; or NULL if there is none. */
struct supervisor *supervisor_find(struct fenced_plugin *fenced, const struct user *user,
                                   const struct owner *owner);

/* From any thread */

void supervisor_unref(struct supervisor *supervisor);

/* Has the owner's jobs go to a host of its own from now on. Returns false without memory. */
bool supervisor_isolate(struct fenced_plugin *fenced, const struct owner *owner);

/*
 * Returns a new reference to the host that the job would go to now. Returns NULL if none is ready,
 * and always for a single-threaded plugin.
 */
struct host *supervisor_host(const struct job *job);

/*
 * Takes control of ready jobs of one plugin and one owner, and schedules them when there is a host.
 * For a single-threaded plugin it returns a reference to the supervisor, for supervisor_match().
 * Otherwise, or if it has failed the jobs for lack of memory, it returns NULL.
 */
struct supervisor *supervisor_add_jobs(struct task_list jobs);

/*
 * If a job waits, takes a reference to a host that is not busy. Returns the host's replica, which
 * is busy until supervisor_release(); or NULL if there is no such pair.
 */
struct replica *supervisor_match(struct supervisor *supervisor, struct host **host);

/* Takes the first waiting job, and up to `most` - 1 that follow it and can run on the same loan. */
struct task_list supervisor_take_jobs(struct replica *replica, unsigned most);

/* Gives the replica a host that is ready. Returns true if it was not busy, and so has become so. */
bool supervisor_set_ready(struct replica *replica, struct host *host);

/* Marks the replica as not busy. The caller gets its reference to the supervisor. */
struct supervisor *supervisor_release(struct replica *replica);
