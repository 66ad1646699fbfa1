/* What all hosts have in common. It is the event loop's, but for what is constant or atomic. */
#pragma once

#include "daemon/base/offload.h"
#include "daemon/io/event/closer.h"
#include "daemon/io/event/loop_share.h"
#include "daemon/runtime/job/worker.h"
#include "daemon/workers/worker_threads.h"

#include <event2/event.h>
#include <glib.h>

/* In nanoseconds. A change applies to the waits that begin after it. */
struct remote_timeouts {
    uint64_t start; /* for a plugin's constructors and init hook */
    uint64_t grace; /* for code that has been told to stop */
};

/* The `serve` of a struct share_entry. */
typedef bool share_function(struct share_entry *entry, uint64_t deadline);

struct remote {
    /* The server fills in these. */
    struct event_base *loop;
    struct executor *executor; /* `default`; NULL once no job is left */
    struct worker_threads *worker_threads;
    struct ingress *ingress; /* that of `default` */
    const struct remote_timeouts *timeouts;
    struct store *(*store_of)(struct user *user);
    struct closer *(*closer_of)(struct user *user);           /* closes what a host has sent */
    struct loop_share *(*share_of)(struct user *user);        /* any thread may call it */
    void (*warn)(const char *plugin, const char *format, ...) /* the plugin may be NULL */
        __attribute__((format(printf, 2, 3)));

    /* Forwarding a job queues this work, which the layers above it do. remote_init() sets these. */
    void (*run_loan)(struct call_task *call);
    void (*run_permit)(struct call_task *call);
    share_function *start_host;

    LIST_HEAD(, fenced_plugin) plugins;
    LIST_HEAD(, host) hosts; /* that have not been torn down */
    uint64_t host_count, hosts_started;
    atomic_size_t loan_count;  /* loans and permits that are queued or under way */
    uint64_t host_deaths;      /* other than by unloading */
    struct work threads_added; /* the worker threads run this when they have grown */
    struct event *cpu_slots_changed;
    bool stopping;
    bool is_paused; /* as the hosts have been told */
    bool ends_jobs; /* the event loop has called worker_enter(), so that it may end jobs */

    /* See trace.h. */
    struct {
        uint64_t number; /* rises with each trace */
        bool is_running, with_ends;
        GQueue reports;
        size_t weight; /* of the reports, in entries */
        uint64_t lost;
    } trace;
};

/* Ends a callback of the event loop that may have made jobs ready. */
void remote_let_run(struct remote *remote);

/*
 * Runs work that can pass through all of a user's jobs, or leaves it to that user's thread if the
 * user is large. Returns whether it has run.
 */
static inline bool remote_run_or_offload(uint32_t uid, struct work *work)
{
    bool runs_here = !offload_is_needed(uid);
    if (runs_here)
        work->run(work);
    else
        offload(uid, work);
    return runs_here;
}

/* Work that the event loop does within one user's share of its time. */
struct fair_entry {
    struct share_entry entry;
    struct loop_share *share;
};

/* As event_new(), for an event that has the entry served. */
struct event *fair_event_new(struct remote *remote, int fd, short what, struct fair_entry *fair);
