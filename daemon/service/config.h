/* The daemon's settings. One table of keys serves both the configuration file and the flags. */
#pragma once

#include "daemon/server/session/server.h"

#include <glib.h>

enum {
    WORKERS_MAX = 4096
};

struct plugin_config {
    char *name;
    char *path; /* absolute */
    bool trusted;
    char *location; /* "FILE:LINE" of its path, or of its heading until it has one */
    const struct saved_plugin *saved; /* if it comes from saved state and not from the settings */
};

struct executor_config {
    char *name;
    struct executor_plan plan;
    char *location; /* "FILE:LINE" of its heading */
};

struct config {
    struct server_options server;
    char *socket; /* NULL for the default */
    mode_t socket_mode;
    char *state_dir; /* or NULL */
    uint64_t drain;  /* in nanoseconds */
    uint64_t limits[LIMIT_COUNT];
    GPtrArray *plugins;   /* of struct plugin_config, in the order of the file */
    GPtrArray *executors; /* of struct executor_config, likewise */
};

/* Returns the defaults. */
struct config *config_new(void);
void config_free(struct config *config);

struct plugin_config *config_add_plugin(struct config *config, const char *name);
struct executor_config *config_add_executor(struct config *config, const char *name);

/* A key of the section [daemon], which is also a flag. */
struct config_key {
    const char *name;
    const char *expected; /* what its value must be, as in "a path" */
    bool (*set)(struct config *config, const char *text);
};

enum {
    CONFIG_KEY_COUNT = 10
};

extern const struct config_key config_keys[CONFIG_KEY_COUNT];

/* Finds a key by its name in any letter case. NULL if there is none. */
const struct config_key *config_key_find(const char *name);
