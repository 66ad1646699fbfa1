/*
 * Restores saved state at the daemon's start, and saves it at its stop. Both run on the event
 * loop's thread while there are no clients, in one pass over one file.
 */
#pragma once

#include "daemon/service/configured_plugins.h"
#include "daemon/state/folder.h"

/* All zeros is a daemon without a state directory. */
struct persistence {
    struct state_folder folder;
    GPtrArray *saved_plugins; /* of struct saved_plugin, yet to load; the last is next */
    struct config *wanted;    /* names only the plugin that is loading; or NULL */
    struct configured_plugins configured; /* loads that plugin */
    struct server *server;
    void (*loaded)(struct persistence *persistence);
};

/* The steps of a start, in this order. If one fails, the saved state stays as it is. */

/* Locks the directory, unless `path` is NULL. This comes before the socket is taken. */
MUST_USE struct error *persistence_open(struct persistence *persistence, const char *path);

/* Brings back names and records. */
MUST_USE struct error *persistence_restore(struct persistence *persistence, struct server *server);

/* Loads the saved plugins, and logs each that is left out. `loaded` follows. */
void persistence_load_plugins(struct persistence *persistence,
                              void (*loaded)(struct persistence *persistence));

/* Comes right before the first client. From here on a daemon that does not save has crashed. */
MUST_USE struct error *persistence_begin_serving(struct persistence *persistence);

/* Abandons the loading, if that is under way. */
void persistence_stop_loading(struct persistence *persistence);

/*
 * Follows server_end_jobs(). Saves the state, or logs what is dropped. The user of a private daemon
 * expects the loss, and is told only of jobs' errors. False if saving has failed.
 */
bool persistence_save(struct persistence *persistence, bool is_private);

void persistence_deinit(struct persistence *persistence);
