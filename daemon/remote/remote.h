/*
 * Plugins that run outside the daemon, in host processes that their launchers start.
 * All of this is for the event loop. The workers reach hosts through the kernels: see forward.c.
 */
#pragma once

#include "daemon/remote/launcher.h"
#include "daemon/runtime/job/worker.h"
#include "daemon/runtime/plugin/plugin.h"
#include "daemon/workers/worker_threads.h"
#include "proto/host.pb-c.h"

#include <event2/event.h>

/* In nanoseconds. A change applies to the waits that begin after it. */
struct remote_patience {
    uint64_t start; /* for a plugin's constructors and init hook */
    uint64_t grace; /* for code that has been told to stop */
};

struct remote {
    /* Whoever makes it fills in these. */
    struct event_base *loop;
    struct executor *executor; /* NULL once no job is left */
    struct worker_threads *worker_threads;
    struct ingress *ingress; /* that of `default` */
    const struct remote_patience *patience;
    struct store *(*store_of)(struct user *user);
    struct closer *(*closer_of)(struct user *user); /* closes what a host has sent */
    struct loop_share *(*share_of)(struct user *user);
    void (*warn)(const char *plugin, const char *format, ...) /* the plugin may be NULL */
        __attribute__((format(printf, 2, 3)));

    LIST_HEAD(, fenced_plugin) plugins;
    LIST_HEAD(, host) hosts; /* that have not been reaped */
    uint64_t host_count, hosts_started;
    atomic_size_t loan_count;  /* that are queued or under way */
    uint64_t host_deaths;      /* other than by unloading */
    struct work threads_added; /* for the worker threads to run */
    struct event *cpu_slots_changed;
    bool stopping;
    bool is_paused; /* as the hosts have been told */
    bool ends_jobs; /* the event loop has entered as a worker for that */

    /* What hosts have sent of the trace. */
    struct {
        uint64_t number;
        bool is_running, with_ends;
        GQueue reports;
        size_t weight; /* in entries */
        uint64_t lost;
    } trace;
};

/* Before any job exists. False without memory. */
bool remote_init(struct remote *remote);

/* Kills every host, and starts no more. */
void remote_stop(struct remote *remote);

/* All its plugins have been let go. Runs the loop until their hosts have ended. */
void remote_deinit(struct remote *remote);

/* A load in progress. Its maker fills in `finished`, which gets a reference or an error. */
struct remote_load {
    void (*finished)(struct remote_load *load, struct plugin *plugin, struct error *error);
    const struct owner *loader; /* the session whose streams a launcher has, or NULL */
    struct fenced_plugin *fenced;
};

/* Starts a host for the user. Unless this fails, `finished` follows. */
MUST_USE struct error *remote_load(struct remote *remote, struct user *user,
                                   const struct plugin_source *source, struct remote_load *load);

/* Then it does not. */
void remote_load_abandon(struct remote_load *load);

/* Of a kept plugin: the descriptor of its copy, which it keeps, and whether it has PHL_LOG_OUTPUT.
 */
int remote_plugin_file(const struct plugin *plugin);
bool remote_plugin_logs_output(const struct plugin *plugin);

/*
 * For a session that has closed. The plugins that it loaded, and that jobs keep, let go of its
 * program's streams.
 */
void remote_release_streams(struct remote *remote, const struct owner *owner);

/* The same once its last job has ended. The hosts that it had to itself end. */
void remote_forget_owner(struct remote *remote, const struct owner *owner);

/*
 * Takes in what hosts have said, ahead of a request that looks at the daemon's state. It does not
 * wait for the completions of a large user (base/offload.h), or for the end of a flood of reports.
 */
void remote_catch_up(struct remote *remote);

/* Workers have changed their executor. No host begins another step on a core that has. */
void remote_review_cpu_slots(struct remote *remote);

/* Those that the user's fenced kernels have made. */
uint64_t remote_count_values(struct remote *remote, const struct user *user);

/* Tells the hosts if a pause has begun or ended. */
void remote_tell_pause(struct remote *remote);

/* Both drop what is left of an earlier trace, and stopping keeps it. */
void remote_start_trace(struct remote *remote, bool with_ends);
void remote_discard_trace(struct remote *remote);
void remote_stop_trace(struct remote *remote);

/* The oldest report with entries, which the caller then owns, or NULL. Adds the losses to *lost. */
Phlwire__HostReport *remote_take_trace(struct remote *remote, uint64_t *lost);

/* A step that a thread of a host is in. Its kernel is the daemon's own name for it. */
struct host_step {
    unsigned worker;
    struct step_snapshot snapshot;
    uint64_t uncounted; /* steps that the worker's own count lacks as yet */
    struct step_watch *watch;
};

/* Returns whether any thread has a core, also between two steps. */
bool remote_visit_steps(struct remote *remote,
                        void (*visit)(const struct host_step *step, void *context), void *context);

/* The rest is for this folder. */

struct host;

/* Tells a new host of a pause or a trace that is under way. */
void remote_greet(struct host *host);

/* Takes over the report. */
void remote_keep_trace(struct host *host, Phlwire__HostReport *report);

/* Ends a callback of the event loop that may have made jobs ready. */
void remote_let_run(struct remote *remote);
