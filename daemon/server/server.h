/* The daemon as a whole. All of it belongs to the event loop unless its type says otherwise. */
#pragma once

#include "daemon/fence/fence.h"
#include "daemon/server/listener.h"
#include "daemon/server/lockstep.h"
#include "daemon/server/rings.h"
#include "daemon/server/watchdog.h"

struct server_options {
    const char *socket;
    mode_t socket_mode;
    unsigned workers; /* 0 for one on each usable core */
    bool debug;
    uint64_t seed;
    uint64_t long_step; /* in nanoseconds */
    struct fence_patience patience;
    int ready_fd; /* or -1 */
};

extern const struct server_options server_defaults;

struct server {
    struct rings rings;
    const struct server_options *options;
    struct event_base *loop;
    struct listener listener;
    struct event *signals[2];
    struct executor *executor;
    struct lockstep lockstep;
    struct services services;
    struct fence fence;
    struct watchdog watchdog;
    struct shelf kept_plugins;
    LIST_HEAD(, user) users;
    LIST_HEAD(, session) sessions;
    uint64_t started;
    atomic_uint_fast64_t late_errors;
};

/* Serves until SIGTERM or SIGINT. Returns the exit status, after logging any failure. */
int server_run(const struct server_options *options);

/*
 * What server_run() does before and after it listens. The server takes over `executor`, or starts
 * the one that the options name if that is NULL. Deinitialise it also after a failure.
 */
int server_init(struct server *server, const struct server_options *options,
                struct executor *executor);
void server_deinit(struct server *server);

/* The user's domain and store, made at its first session. Returns 0 or a negative errno. */
int server_user(struct server *server, uint32_t uid, struct user **found);

void server_remove_session(struct session *session);

/* Adds up the jobs that clients have submitted: one user's, or everyone's for NULL. */
void server_count_jobs(struct server *server, const struct user *only, uint64_t *unfinished,
                       uint64_t *finished);
