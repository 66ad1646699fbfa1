/* How to start a host. */
#pragma once

#include "daemon/base/error.h"

#include <limits.h>
#include <stdbool.h>

#define WRAPPER_VARIABLE "PHALANSTERY_HOST_WRAPPER"

struct recipe {
    struct error *error; /* why there can be no host, or NULL */
    char **command;
    int program;          /* `command[0]` as it was at the load, whatever has replaced it since */
    int image;            /* or -1 */
    const char *original; /* the path of the plugin's file, or "" */
    const char *preload;  /* a sanitizer's runtime, or NULL */
    const char *wrapper;  /* or NULL */
    bool logs_output;
    bool sends_copy; /* the daemon has asked for it */
    char own_path[PATH_MAX];
};
