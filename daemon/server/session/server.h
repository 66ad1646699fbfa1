/*
 * What all sessions share. daemon/server/start.h sets it up, and stop.h takes it down. Every member
 * belongs to the event loop, unless its own type or its comment says otherwise.
 */
#pragma once

#include "daemon/base/offload.h"
#include "daemon/io/event/closer.h"
#include "daemon/io/event/trimmer.h"
#include "daemon/io/file/io.h"
#include "daemon/remote/remote.h"
#include "daemon/runtime/plugin/plugin_registry.h"
#include "daemon/runtime/user/user.h"
#include "daemon/server/support/watchdog.h"
#include "daemon/server/support/workqueue.h"
#include "daemon/workers/worker_threads.h"

/* A reload changes the times. Only the event loop reads them. */
struct server_options {
    struct executor_plan plan; /* of the executor `default` */
    unsigned blocking_threads;
    uint64_t long_step; /* in nanoseconds */
    struct remote_timeouts timeouts;
};

struct server {
    const struct server_options *options;
    struct event_base *loop;
    struct worker_threads worker_threads;
    struct executor *executor; /* `default`; NULL if the workers did not start */
    struct ring_poller *ring_poller;
    struct debug_barrier *debug_barrier;
    struct services services;
    struct remote remote;
    struct io io;
    struct closer closer; /* for clients that are rejected before their user is known */
    struct trimmer trimmer;
    struct watchdog watchdog;
    struct plugin_registry kept_plugins;
    struct offloader offloader;
    struct workqueue loader;
    uint64_t unloads; /* how many trusted plugins the loader has been given to unload */

    /* Both have the newest first. An account stays until the server is deinitialised. */
    LIST_HEAD(, account) accounts;
    LIST_HEAD(, session) sessions;
    struct lock accounts_lock; /* to add an account, and to read that list on another thread */

    uint64_t started; /* by now_ns() */
    bool is_draining;
    bool has_successor; /* a service manager keeps the socket, and starts the next daemon for it */

    /* Any thread uses these two. */
    atomic_uint_fast64_t late_errors;
    atomic_bool is_ending_jobs; /* server_end_jobs() has begun, which freezes the stores */
};
