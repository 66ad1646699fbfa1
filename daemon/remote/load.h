/*
 * Loading and unloading fenced plugins, on the event loop. A plugin's first host starts with the
 * load and describes the plugin in a manifest, so the daemon never runs any of the plugin's code.
 */
#pragma once

#include "daemon/remote/host/launcher.h"
#include "daemon/remote/host/remote_data.h"
#include "daemon/runtime/plugin/plugin.h"

/* A load in progress. The caller fills in the first two fields. */
struct remote_load {
    /* Gets either a reference to the plugin or an error, and owns it. */
    void (*finished)(struct remote_load *load, struct plugin *plugin, struct error *error);
    const struct owner *loader; /* the session whose streams the launcher has, or NULL */
    struct fenced_plugin *fenced;
};

/* Starts the first host for the user. Unless this fails, `finished` is called later. */
MUST_USE struct error *remote_load(struct remote *remote, struct user *user,
                                   const struct plugin_source *source, struct remote_load *load);

/* Gives up a load in progress. Its `finished` is not called. */
void remote_load_abandon(struct remote_load *load);

/* Returns the descriptor of a kept plugin's copy. The plugin still owns it. */
int remote_plugin_file(const struct plugin *plugin);

/* Whether a kept plugin has PHL_LOG_OUTPUT. */
bool remote_plugin_logs_output(const struct plugin *plugin);

/*
 * Call it when a session has closed. The plugins that it loaded, and that jobs still keep, let go
 * of its program's streams and log their output instead.
 */
void remote_release_streams(struct remote *remote, const struct owner *owner);

/*
 * Call it when the last job of a closed session has ended. It releases the streams too, and ends
 * the hosts that the session had to itself.
 */
void remote_forget_owner(struct remote *remote, const struct owner *owner);
