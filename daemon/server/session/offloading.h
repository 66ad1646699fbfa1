/*
 * What the event loop leaves to other threads. All users share the loop, so nothing on it may take
 * long. The functions are for the event loop.
 *
 * What a request, a timer or a host's death will cost is not known ahead, but it is bounded by what
 * its user has: a cancel may pass through every job, and an access may join every part. So the loop
 * does such work itself only for a user who has little. For a *large* user (account_is_large()),
 * that user's own thread does it, and the loop takes the user's lock only in a `done` callback of
 * that thread's workqueue. The server passes on a ring's admission and requests (serve.c), a
 * session's end (session_close.c), timeouts (support/grace.c) and priority passes (inheritance.c).
 * The lower layers reach the thread through the offloader of base/offload.h, which this module
 * implements.
 *
 * Trusted plugins load on one further thread, the *loader*. It also unloads those whose last
 * reference the event loop drops.
 *
 * Bulk work (base/offload.h) has up to eight threads of its own for each user, so it holds up none
 * of that user's other requests.
 */
#pragma once

#include "daemon/server/session/server.h"

/* False without memory. Call offloading_stop() either way. */
bool offloading_init(struct server *server);

/* Whether neither the loader nor a thread of any account has work. */
bool offloading_is_idle(struct server *server);

/* Ends those threads, which are idle, and leaves all further work to the event loop. */
void offloading_stop(struct server *server);

/* A load of a trusted plugin. The caller fills in the first group, and keeps it until `done`. */
struct trusted_loading {
    struct workqueue_item item; /* only its `done` */
    int file;
    const char *path; /* absolute, or empty */

    /* The result. One of them is set, and `done` takes it over. */
    struct plugin *plugin;
    struct error *error;
};

/* Has the loader load it. */
void offloading_load(struct server *server, struct trusted_loading *loading);
