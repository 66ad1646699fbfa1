/*
 * The options --plugin and --trusted, which load plugins for this command's session alone. The
 * functions return an exit code.
 */
#pragma once

#include <phalanstery/client.h>

#include <stdbool.h>

/* clang-format off */
#define SESSION_PLUGIN_FLAGS                                                                       \
    {"plugin", "FILE", "load this plugin for this command alone", &session_plugin},                \
    {"trusted", NULL, "run that plugin inside the daemon, not fenced", &session_plugin_is_trusted}
/* clang-format on */

extern const char *session_plugin, *session_plugin_is_trusted;

int session_plugins_check(void);

/*
 * Loads each file that --plugin names. For a detached job, a fenced plugin's output goes to the
 * job's log.
 */
int session_plugins_load(phl_connection *connection, bool is_detached);
