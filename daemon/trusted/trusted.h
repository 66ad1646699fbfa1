/*
 * Plugins that run in the daemon. One thread at a time loads them. They unload on whichever thread
 * drops the last reference, except that the event loop leaves this to the loader.
 */
#pragma once

#include "daemon/runtime/plugin/plugin.h"

/*
 * Loads a copy of the file, which the caller keeps, with one reference. `path` is absolute or
 * empty. */
struct plugin *trusted_load(int file, const char *path, struct error **error);

/* The descriptor of a loaded one's copy, which it keeps. */
int trusted_file(const struct plugin *plugin);

/* The built-in plugin, which never unloads and is not counted as loaded. For the event loop. */
struct plugin *trusted_std(void);
