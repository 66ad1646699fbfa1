/* Where saved state comes into a daemon's start and stop. All of this is for the event loop. */
#pragma once

#include "daemon/service/configured_plugins.h"
#include "daemon/state/folder.h"

/* All zeros is a daemon without a state directory. */
struct persistence {
    struct state_folder folder;
    GPtrArray *saved_plugins; /* of struct saved_plugin, that are yet to load; the last is next */
    struct config *wanted;    /* has only the one that is loading; or NULL */
    struct configured_plugins configured; /* for that one */
    struct server *server;
    void (*loaded)(struct persistence *persistence);
};

/* The steps of a start, in this order. If one fails, the saved state stays as it is. */

/* `path` may be NULL. This locks the directory, and comes before the socket is taken. */
MUST_USE struct error *persistence_open(struct persistence *persistence, const char *path);

/* Brings back names and records. */
MUST_USE struct error *persistence_restore(struct persistence *persistence, struct server *server);

/* Loads the saved plugins, and logs each that is left out. `loaded` follows. */
void persistence_load_plugins(struct persistence *persistence,
                              void (*loaded)(struct persistence *persistence));

/* Right before the first client. From here on the daemon must save, or it counts as crashed. */
MUST_USE struct error *persistence_begin_serving(struct persistence *persistence);

/* Abandons the loading, if that is under way. */
void persistence_stop_loading(struct persistence *persistence);

/*
 * After server_end_jobs(). Saves, or logs what is dropped. A private daemon's user expects that,
 * and is told only of errors. False if saving has failed.
 */
bool persistence_save(struct persistence *persistence, bool is_private);

void persistence_deinit(struct persistence *persistence);
