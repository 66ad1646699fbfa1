/* Checking what a plugin says about itself. An int that is returned is 0 or a negative errno. */
#pragma once

#include "daemon/runtime/plugin/complaint.h"

#include <phalanstery/plugin.h>

#include <glib.h>

/* A plugin's descriptor in this version's layout. All zeros is an empty one. */
struct descriptor {
    phl_plugin_def def;
    GPtrArray *blocks; /* what `def` points to, unless that is in the plugin */
};

/* Takes over a block of GLib's, and returns it. */
void *descriptor_keep(struct descriptor *descriptor, void *block);
void descriptor_deinit(struct descriptor *descriptor);

/* Copies and checks one. The copy is to be deinitialised also after a failure. */
int descriptor_take(const phl_plugin_def *def, struct descriptor *copy, struct complaint *why);

/* The same for that of a library which dlopen() has opened. */
int descriptor_find(void *library, struct descriptor *found, struct complaint *why);

/* Checks the names and declarations alone. */
int descriptor_check(const phl_plugin_def *def, struct complaint *why);

/* Runs the init hook. */
int descriptor_run_init(const phl_plugin_def *def, struct complaint *why);
