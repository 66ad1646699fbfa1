/* Plugins that run in this process. They unload on whichever thread drops the last reference. */
#pragma once

#include "daemon/plugin/plugin.h"

/* Loads a copy of the file, which the caller keeps, with one reference. 0 or a negative errno. */
int trusted_load(int file, struct plugin **loaded, struct complaint *why);

/*
 * The same for a copy that image_copy() has made, which it takes over. It leaves the init hook out.
 */
int trusted_open(int image, struct plugin **opened, const phl_plugin_def **def,
                 struct complaint *why);

/* The built-in plugin, which never unloads and is not counted as loaded. For the event loop. */
struct plugin *trusted_std(void);
