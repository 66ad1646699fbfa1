/*
 * Trusted plugins, which run in the daemon. One thread at a time loads them. A plugin unloads on
 * whichever thread drops its last reference, except that the event loop leaves this to the
 * loader thread.
 */
#pragma once

#include "daemon/runtime/plugin/plugin.h"

/*
 * Loads a copy of the file, runs the init hook, and returns the plugin with one reference. The
 * caller keeps the file. `path` is absolute or empty.
 */
struct plugin *trusted_load(int file, const char *path, struct error **error);

/* Returns the descriptor of a loaded plugin's copy, which stays the plugin's. */
int trusted_file(const struct plugin *plugin);

/*
 * Returns the built-in plugin, which never unloads and is not in plugin_count(). Only the event
 * loop calls this.
 */
struct plugin *trusted_std(void);
