/*
 * What the event loop leaves to other threads, and for whom. The calls are for the event loop.
 *
 * A request, a timer or a host's death can cost as much as its user has in the daemon: a cancel may
 * pass through every job, and an access may join every part. So the loop does such work itself only
 * for a user who has little. For a *large* one, that user's own thread does it, and the loop takes
 * the user's mutex only in a `done` of that thread's workqueue.
 *
 * Trusted plugins load on one further thread, the *loader*. It also unloads those that the event
 * loop lets go of.
 *
 * Bulk work (base/offload.h) has threads of its own for each user, so it holds up none of that
 * user's other requests.
 */
#pragma once

#include "daemon/base/error.h"
#include "daemon/server/server.h"

/* Both return false without memory. Their queues are to be deinitialised either way. */
bool offloading_init(struct server *server);
bool offloading_add_user(struct server *server, struct account *account);
void offloading_remove_user(struct account *account);

/* From any thread. False if the caller must do the work on those bytes itself. */
bool offloading_start_bulk(struct account *account, struct workqueue_item *item, size_t size);

bool offloading_is_idle(struct server *server);

/* Once it is idle. Ends the threads, and leaves all further work to the event loop. */
void offloading_stop(struct server *server);

/* One whose thread is at work counts as large too, which keeps that user's work in order. */
bool user_is_large(struct account *account);
bool any_user_is_large(struct server *server);

/* A load of a trusted plugin. Its maker fills in the first three, and keeps them until `done`. */
struct trusted_loading {
    struct workqueue_item item; /* its `done` */
    int file;
    const char *path; /* absolute, or empty */

    struct plugin *plugin; /* a reference, unless there is an error */
    struct error *error;   /* for `done` to take */
};

void offloading_load(struct server *server, struct trusted_loading *loading);
