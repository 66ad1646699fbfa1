/*
 * Copies and checks a plugin's descriptor, in which it declares its kernels. The errors are worded
 * as image.h says.
 */
#pragma once

#include "daemon/base/error.h"

#include <phalanstery/plugin.h>

#include <glib.h>

/* A plugin's descriptor in this version's layout. All zeros is an empty descriptor. */
struct descriptor {
    phl_plugin_def def;
    GPtrArray *blocks; /* the memory that `def` points to, unless that is the plugin's */
};

/* Takes over a block from g_malloc(), to free it with the descriptor. Returns the block. */
void *descriptor_keep(struct descriptor *descriptor, void *block);
void descriptor_deinit(struct descriptor *descriptor);

/* Copies and checks `def`. The copy needs descriptor_deinit() even if this fails. */
MUST_USE struct error *descriptor_take(const phl_plugin_def *def, struct descriptor *copy);

/* Calls descriptor_take() for the descriptor of a library that dlopen() has opened. */
MUST_USE struct error *descriptor_find(void *library, struct descriptor *found);

/* Checks only the names and declarations, so that it also serves a descriptor without functions. */
MUST_USE struct error *descriptor_check(const phl_plugin_def *def);

/* Runs the init hook. */
MUST_USE struct error *descriptor_run_init(const phl_plugin_def *def);
