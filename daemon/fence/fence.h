/*
 * Plugins that run outside the daemon, in host processes that their launchers start.
 * All of this is for the event loop. The workers reach hosts through the kernels: see forward.c.
 */
#pragma once

#include "daemon/core/worker.h"
#include "daemon/fence/launcher.h"
#include "daemon/plugin/plugin.h"
#include "daemon/sched/crew.h"
#include "proto/host.pb-c.h"

#include <event2/event.h>

/* In nanoseconds. A change applies to the waits that begin after it. */
struct fence_patience {
    uint64_t start; /* for a plugin's constructors and init hook */
    uint64_t grace; /* for code that has been told to stop */
};

struct fence {
    /* Whoever makes it fills in these. */
    struct event_base *loop;
    struct executor *executor; /* NULL once no job is left */
    struct crew *crew;
    struct feed *feed; /* that of `default` */
    const struct fence_patience *patience;
    struct store *(*store_of)(struct domain *domain);
    struct bin *(*bin_of)(struct domain *domain); /* closes what a host has sent */
    struct loop_share *(*share_of)(struct domain *domain);
    void (*warn)(const char *plugin, const char *format, ...) /* the plugin may be NULL */
        __attribute__((format(printf, 2, 3)));

    LIST_HEAD(, fenced) plugins;
    LIST_HEAD(, host) hosts; /* that have not been reaped */
    uint64_t host_count, hosts_started;
    atomic_size_t loan_count; /* that are queued or under way */
    uint64_t host_deaths;     /* other than by unloading */
    struct work crew_grown;   /* for the crew to run */
    struct event *seats_changed;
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

/* Before any job exists. 0 or -ENOMEM. */
int fence_init(struct fence *fence);

/* Kills every host, and starts no more. */
void fence_stop(struct fence *fence);

/* All its plugins have been let go. Runs the loop until their hosts have ended. */
void fence_deinit(struct fence *fence);

/* A load in progress. Its maker fills in `finished`, which gets a reference or an error. */
struct fence_load {
    void (*finished)(struct fence_load *load, struct plugin *plugin, int error, const char *why);
    const struct owner *loader; /* the session whose streams a launcher has, or NULL */
    struct fenced *fenced;
};

/* Starts a host for the domain. Unless this returns a negative errno, `finished` follows. */
int fence_load(struct fence *fence, struct domain *domain, const struct plugin_source *source,
               struct fence_load *load, struct complaint *why);

/* Then it does not. */
void fence_load_abandon(struct fence_load *load);

/* Of a kept plugin: the descriptor of its copy, which it keeps, and whether it has PHL_LOG_OUTPUT.
 */
int fence_plugin_file(const struct plugin *plugin);
bool fence_plugin_logs_output(const struct plugin *plugin);

/*
 * For a session that has closed. The plugins that it loaded, and that jobs keep, let go of its
 * program's streams.
 */
void fence_release_streams(struct fence *fence, const struct owner *owner);

/* The same once its last job has ended. The hosts that it had to itself end. */
void fence_forget_owner(struct fence *fence, const struct owner *owner);

/*
 * Takes in what hosts have said, ahead of a request that looks at the daemon's state. It does not
 * wait for the completions of a large user (core/offload.h), or for the end of a flood of reports.
 */
void fence_catch_up(struct fence *fence);

/* Workers have changed their executor. No host begins another step on a core that has. */
void fence_review_seats(struct fence *fence);

/* Those that the user's fenced kernels have made. */
uint64_t fence_count_values(struct fence *fence, const struct domain *domain);

/* Tells the hosts if a pause has begun or ended. */
void fence_tell_pause(struct fence *fence);

/* Both drop what is left of an earlier trace, and stopping keeps it. */
void fence_start_trace(struct fence *fence, bool with_ends);
void fence_discard_trace(struct fence *fence);
void fence_stop_trace(struct fence *fence);

/* The oldest report with entries, which the caller then owns, or NULL. Adds the losses to *lost. */
Phlwire__HostReport *fence_take_trace(struct fence *fence, uint64_t *lost);

/* A step that a thread of a host is in. Its kernel is the daemon's own name for it. */
struct host_step {
    unsigned worker;
    struct step_glance glance;
    uint64_t uncounted; /* steps that the worker's own count lacks as yet */
    struct step_watch *watch;
};

/* Returns whether any thread has a core, also between two steps. */
bool fence_visit_steps(struct fence *fence,
                       void (*visit)(const struct host_step *step, void *context), void *context);

/* The rest is for this folder. */

struct host;

/* Tells a new host of a pause or a trace that is under way. */
void fence_greet(struct host *host);

/* Takes over the report. */
void fence_keep_trace(struct host *host, Phlwire__HostReport *report);

/* Ends a callback of the event loop that may have made jobs ready. */
void fence_let_run(struct fence *fence);
