/*
 * The plugins that the configuration names. A change loads all that are new, one after another, and
 * touches the registry of kept plugins only if none has failed. All of this is for the event loop.
 */
#pragma once

#include "daemon/service/config.h"

struct roster {
    struct server *server;
    /* Ends each change, never within roster_change(). Gets an error, or NULL if it was made. */
    void (*changed)(struct roster *roster, struct error *error);
    GPtrArray *members; /* those of the last change that was made */

    /* These are for the change in progress. */
    const GPtrArray *wanted;
    GPtrArray *recruits; /* one for each of the wanted so far */
    struct remote_load load;
    struct configured_load *trusted; /* in place of that, or NULL */
    bool loading;
    struct error *error;
    struct event *proceed;
};

/* False without memory. */
bool roster_init(struct roster *roster, struct server *server,
                 void (*changed)(struct roster *roster, struct error *error));

/* Abandons a change, and leaves the registry as it is. It may be all zeros, and is afterwards. */
void roster_deinit(struct roster *roster);

/* No change is in progress. `wanted` has plugin_configs, and lasts until `changed`. */
void roster_change(struct roster *roster, const GPtrArray *wanted);

/* Checks their files and runs none of their code. */
MUST_USE struct error *roster_check(const GPtrArray *wanted);
