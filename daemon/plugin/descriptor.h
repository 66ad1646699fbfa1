/* Checking what a plugin says about itself. An int that is returned is 0 or a negative errno. */
#pragma once

#include "daemon/core/limits.h"

#include <phalanstery/plugin.h>

#include <errno.h>
#include <glib.h>

/* The rest of a sentence that begins with the name of the plugin's file. */
struct complaint {
    char text[LIMIT_MESSAGE / 2];
};

/* Returns the code. */
int complain(struct complaint *why, int code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

static inline int complain_of_memory(struct complaint *why)
{
    complain(why, -ENOMEM, "does not fit in the daemon's memory");
    return -ENOMEM;
}

/* A plugin's descriptor in this version's layout. All zeros is an empty one. */
struct descriptor {
    phl_plugin_def def;
    GPtrArray *blocks; /* what `def` points to, unless that is in the plugin */
};

/* Takes over a block of GLib's, and returns it. */
void *descriptor_keep(struct descriptor *descriptor, void *block);
void descriptor_deinit(struct descriptor *descriptor);

/*
 * Finds, copies and checks the descriptor of a library that dlopen() has opened. The copy is to be
 * deinitialised also after a failure.
 */
int descriptor_find(void *library, struct descriptor *found, struct complaint *why);

/* Checks the names and declarations alone. */
int descriptor_check(const phl_plugin_def *def, struct complaint *why);

/* Runs the init hook. */
int descriptor_run_init(const phl_plugin_def *def, struct complaint *why);
