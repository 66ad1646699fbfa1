/*
 * A fenced plugin has a supervisor for each user who calls it, which runs one host after another. A
 * job that finds no host waits with the supervisor, and the event loop starts one.
 *
 * The hosts of a kept plugin serve several sessions. Each session that had a job under way when
 * such a host died is *isolated*: it has a supervisor of its own from then on. So one that crashes
 * harms the others once. isolation.h has the other reason for that.
 *
 * A single-threaded plugin has up to one host for each worker. Each is given one job at a time, and
 * counts as busy until it needs no core any more. A session that finds all of them busy with other
 * sessions' jobs is isolated too.
 */
#pragma once

#include "daemon/host/protocol/manifest.h"
#include "daemon/remote/host.h"
#include "daemon/runtime/sched/task_list.h"

struct fenced_plugin {
    struct plugin plugin;
    struct remote *remote;
    struct descriptor descriptor;
    bool is_kept, is_single_threaded;
    atomic_size_t isolated_count;

    pthread_mutex_t mutex; /* guards the list, and is taken before a supervisor's */
    LIST_HEAD(, supervisor) supervisors;

    /* The event loop's. */
    struct user *user;          /* of the user who loaded it */
    const struct owner *loader; /* as in its load, until that lets go of its streams */
    struct launcher launcher;
    void *manifest;
    size_t manifest_size;
    struct charge manifest_charge;
    struct charge charge; /* one of its user's plugins */
    struct event *unload;
    struct share_entry unloading;
    struct remote_load *load; /* until it has loaded */
    struct host_keeper first_keeper;
    struct manifest_reading *reading; /* while another thread makes its kernels, or NULL */
    LIST_ENTRY(fenced_plugin) link;
};

/* The place of one host after another. */
struct host_post {
    struct supervisor *supervisor;
    struct host_keeper keeper;
    struct host *host;  /* the event loop's: ready or starting, or NULL */
    struct host *ready; /* or NULL; these three are under the supervisor's mutex */
    bool is_busy;
    const struct owner *owner; /* of its last job; only ever compared */
    struct work idle;          /* for the host's `when_idle` */
};

struct supervisor {
    atomic_size_t refs; /* the plugin's, and one for each busy post */
    struct fenced_plugin *fenced;
    struct user *user;
    const struct owner *owner; /* that is isolated, or NULL for the user's others */
    struct event *summons;
    struct share_entry starting;
    LIST_ENTRY(supervisor) link;

    pthread_mutex_t mutex;
    struct task_list waiting; /* they keep the plugin, and so all the rest */
    struct task *last_urgent; /* of them that came with high priority, or NULL */

    /* The event loop's. */
    struct host_keeper aside_keeper;
    LIST_HEAD(, host) aside; /* hosts that only finish the jobs that have started in them */
    uint64_t started;        /* when the last host did */
    uint64_t pause;          /* before the next but one, unless the next lasts */
    uint64_t not_before;
    unsigned barren;               /* hosts in a row that died before they ran anything */
    char fate[LIMIT_MESSAGE - 64]; /* of the last */

    unsigned post_count;
    struct host_post posts[];
};

static inline struct fenced_plugin *fenced_of(const struct kernel *kernel)
{
    return container_of(kernel->module, struct fenced_plugin, plugin.module);
}

/* From any thread. */

/* A new reference to the host that the job would go to now. NULL for a single-threaded plugin. */
struct host *supervisor_host(const struct job *job);

/*
 * For a job's owner. Takes the job, and schedules it when there is a host for it. For a
 * single-threaded plugin it may wait for supervisor_match() too: then this returns a reference.
 */
struct supervisor *supervisor_keep(struct job *job);

/*
 * Takes a waiting job and a host that is not busy, with a reference to that. Returns its post,
 * which is busy until supervisor_release(); or NULL.
 */
struct host_post *supervisor_match(struct supervisor *supervisor, struct job **job,
                                   struct host **host);

/* The caller gets the post's reference to the supervisor. */
struct supervisor *supervisor_release(struct host_post *post);

void supervisor_unref(struct supervisor *supervisor);

/* The rest is for the event loop. */

/* For a plugin that no other thread knows yet. NULL without memory. */
struct supervisor *supervisor_new(struct fenced_plugin *fenced, struct user *user,
                                  const struct owner *owner);

/* The owner's jobs go to a host of its own from now on. False without memory. */
bool supervisor_isolate(struct fenced_plugin *fenced, const struct owner *owner);

/* Takes over the host of its first post, which has become ready for another keeper. */
void supervisor_adopt(struct supervisor *supervisor);

/* It has no jobs. Retires its hosts, and drops the plugin's reference. */
void supervisor_end(struct supervisor *supervisor);

/* The same for the one that the owner has to itself, if there is one. */
void supervisor_forget_owner(struct fenced_plugin *fenced, const struct owner *owner);
