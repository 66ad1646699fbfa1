/* The daemon as a whole. All of it belongs to the event loop unless its type says otherwise. */
#pragma once

#include "daemon/base/offload.h"
#include "daemon/io/event/trimmer.h"
#include "daemon/io/file/io.h"
#include "daemon/remote/remote.h"
#include "daemon/server/lockstep.h"
#include "daemon/server/rings.h"
#include "daemon/server/watchdog.h"
#include "daemon/workers/worker_threads.h"

/* The event loop may change the times, and no other thread reads them. */
struct server_options {
    struct executor_plan plan; /* of `default` */
    unsigned blocking_threads;
    uint64_t long_step; /* in nanoseconds */
    struct remote_patience patience;
};

extern const struct server_options server_defaults;

struct server {
    struct rings rings;
    const struct server_options *options;
    struct event_base *loop;
    struct worker_threads worker_threads;
    struct executor *executor; /* `default`; NULL if the workers did not start */
    struct lockstep lockstep;
    struct services services;
    struct remote remote;
    struct io io;
    struct closer closer; /* for clients that are turned away before their user is known */
    struct trimmer trimmer;
    struct watchdog watchdog;
    struct plugin_registry kept_plugins;
    struct offloader offloader;
    struct workqueue loader;
    uint64_t unloads; /* that were left to it */
    LIST_HEAD(, account) accounts;
    LIST_HEAD(, session) sessions;
    uint64_t started;
    bool is_draining;
    bool has_successor; /* a service manager keeps the socket, and starts the next daemon for it */
    atomic_uint_fast64_t late_errors;
    atomic_bool is_frozen; /* its stores are, or are about to be */
};

/*
 * The server takes over `executor`, or starts the one that the options name if that is NULL. Its
 * workers inherit the signal mask. Stop and deinitialise it also after a failure.
 */
MUST_USE struct error *server_init(struct server *server, const struct server_options *options,
                                   struct executor *executor);

/* For a daemon that is about to stop: serves all that clients have sent before they went away. */
void server_finish_deserted(struct server *server);

/* For a daemon that is stopping: ends a pause, and runs the loop for so long. */
void server_run_for(struct server *server, uint64_t nanoseconds);

/*
 * Closes the sessions, cancels the jobs, and runs the loop until they have ended. If one does not,
 * this logs it and returns false, and the process must end without the next two calls.
 */
bool server_end_jobs(struct server *server);

/* Ends the workers, plugins and hosts. */
void server_stop(struct server *server);

/* How many nanoseconds those two may take. */
uint64_t server_stop_time(const struct server *server);

/*
 * Others have freed the events that they made on its loop. False if a file system still has
 * transfers: nothing is freed then, and the process must end with _exit().
 */
bool server_deinit(struct server *server);

/* The user's user and store, made at its first session. */
struct account *server_account(struct server *server, uint32_t uid, struct error **error);

/* NULL if the user has had no session. */
struct account *server_find_account(struct server *server, uint32_t uid);

/* For a new value: its pages are to come from the NUMA node with that number. */
MUST_USE struct error *server_bind_value(struct account *account, struct value *value,
                                         uint32_t node);

void server_remove_session(struct session *session);

/* Adds up the jobs that clients have submitted: one user's, or everyone's for NULL. */
void server_count_jobs(struct server *server, const struct account *only, uint64_t *unfinished,
                       uint64_t *finished);
