/* Checking what a plugin says about itself. Its errors are worded as image.h says. */
#pragma once

#include "daemon/base/error.h"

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
MUST_USE struct error *descriptor_take(const phl_plugin_def *def, struct descriptor *copy);

/* The same for that of a library which dlopen() has opened. */
MUST_USE struct error *descriptor_find(void *library, struct descriptor *found);

/* Checks the names and declarations alone. */
MUST_USE struct error *descriptor_check(const phl_plugin_def *def);

/* Runs the init hook. */
MUST_USE struct error *descriptor_run_init(const phl_plugin_def *def);
