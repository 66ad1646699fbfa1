/* Plugins that one command loads for itself. Both functions return an exit code. */
#pragma once

#include <phalanstery/client.h>

#include <stdbool.h>

/* clang-format off */
#define OWN_PLUGIN_FLAGS                                                                           \
    {"plugin", "FILE", "load this plugin for this command alone", &own_plugin},                    \
    {"trusted", NULL, "run that plugin inside the daemon, not fenced", &own_plugin_is_trusted}
/* clang-format on */

extern const char *own_plugin, *own_plugin_is_trusted;

int own_plugins_check(void);
int own_plugins_load(phl_connection *connection, bool is_detached);
