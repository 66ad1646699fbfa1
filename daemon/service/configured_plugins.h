/*
 * The plugins that the configuration names. A change loads all that are new, one after another, and
 * touches the registry of kept plugins only if none has failed. All of this is for the event loop.
 */
#pragma once

#include "daemon/service/config.h"

struct configured_plugins {
    struct server *server;
    /* Ends each change, never within configured_plugins_change(). Gets an error, or NULL if it was
     * made. */
    void (*changed)(struct configured_plugins *configured, struct error *error);
    GPtrArray *current; /* those of the last change that was made */

    /* These are for the change in progress. */
    const GPtrArray *wanted;
    GPtrArray *next; /* one for each of the wanted so far */
    struct remote_load load;
    struct configured_load *trusted; /* in place of that, or NULL */
    bool loading;
    struct error *error;
    struct event *proceed;
};

/* False without memory. */
bool configured_plugins_init(struct configured_plugins *configured, struct server *server,
                             void (*changed)(struct configured_plugins *configured,
                                             struct error *error));

/* Abandons a change, and leaves the registry as it is. It may be all zeros, and is afterwards. */
void configured_plugins_deinit(struct configured_plugins *configured);

/* No change is in progress. `wanted` has plugin_configs, and lasts until `changed`. */
void configured_plugins_change(struct configured_plugins *configured, const GPtrArray *wanted);

/* Checks their files and runs none of their code. */
MUST_USE struct error *configured_plugins_check(const GPtrArray *wanted);
