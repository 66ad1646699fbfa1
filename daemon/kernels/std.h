/* The plugin that is built into the daemon. It uses the public header alone, like any other. */
#pragma once

#include <phalanstery/plugin.h>

enum {
    STD_KERNELS = 6
};

extern const phl_plugin_def std_descriptor;
