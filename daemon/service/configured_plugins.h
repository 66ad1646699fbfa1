/*
 * The plugins that the configuration names. A change loads all that are new, one after another, and
 * touches the registry of kept plugins only if none has failed. All of this is for the event loop.
 */
#pragma once

#include "daemon/service/config.h"

struct configured_plugins {
    struct server *server;
    /*
     * Is called at the end of each change, never within configured_plugins_change(). It takes over
     * the error, which is NULL if the change was made.
     */
    void (*changed)(struct configured_plugins *configured, struct error *error);
    GPtrArray *current; /* the entries of the last change that was made */

    /* These are for the change in progress. */
    const GPtrArray *wanted;
    GPtrArray *next; /* an entry for each wanted plugin so far */
    struct remote_load load;
    struct configured_load *trusted; /* the load of a trusted plugin, or NULL */
    bool loading;
    struct error *error;
    struct event *proceed;
};

/* False without memory. */
bool configured_plugins_init(struct configured_plugins *configured, struct server *server,
                             void (*changed)(struct configured_plugins *configured,
                                             struct error *error));

/*
 * Abandons a change in progress, and leaves the registry as it is. It accepts all zeros, and leaves
 * all zeros.
 */
void configured_plugins_deinit(struct configured_plugins *configured);

/*
 * Begins a change while none is in progress. `wanted` holds struct plugin_config, and must last
 * until `changed` is called.
 */
void configured_plugins_change(struct configured_plugins *configured, const GPtrArray *wanted);

/* Checks the plugins' files, and runs none of their code. */
MUST_USE struct error *configured_plugins_check(const GPtrArray *wanted);
