/* What the launcher has worked out about how to start its hosts. */
#pragma once

#include "daemon/base/error.h"

#include <limits.h>
#include <stdbool.h>

#define WRAPPER_VARIABLE "PHALANSTERY_HOST_WRAPPER"

struct launch_spec {
    struct error *error; /* why there can be no host, or NULL */
    char **command;
    int program;          /* `command[0]`, opened at the load in case the file is replaced */
    int image;            /* the descriptor of the plugin's copy, or -1 */
    const char *original; /* the path of the plugin's file, or "" */
    const char *preload;  /* a sanitizer's runtime, or NULL */
    const char *wrapper;  /* the command from WRAPPER_VARIABLE, or NULL */
    bool logs_output;
    bool sends_copy; /* the daemon has asked for the descriptor `image` */
    char own_path[PATH_MAX];
};
