/* Checking what a plugin says about itself. Each function returns 0 or a negative errno. */
#pragma once

#include "daemon/core/limits.h"

#include <phalanstery/plugin.h>

#include <errno.h>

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

/* Finds and checks the descriptor of a library that dlopen() has opened. */
int descriptor_find(void *library, const phl_plugin_def **found, struct complaint *why);

/* Checks the names and declarations alone. */
int descriptor_check(const phl_plugin_def *def, struct complaint *why);

/* Runs the init hook. */
int descriptor_init(const phl_plugin_def *def, struct complaint *why);
