/* Brings back the names, records and plugins that an earlier daemon has saved. */
#pragma once

#include "daemon/server/session/server.h"
#include "daemon/state/folder.h"

/* A plugin that has been read from the state file, and is yet to be loaded. */
struct saved_plugin {
    char *name;
    char *path; /* that it came from: absolute, or empty */
    int file;   /* a descriptor with its bytes */
    bool trusted, logs_output;
};

void saved_plugin_free(void *plugin);

/*
 * Restores the folder's file into a server that has had no session and no plugin, and adds the
 * plugins to the array. It logs what does not come back as it was. An error says why the file
 * cannot be used. The server must then not go on.
 */
MUST_USE struct error *state_restore(struct server *server, const struct state_folder *folder,
                                     GPtrArray *plugins, void (*progressed)(void));
