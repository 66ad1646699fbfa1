/* The daemon's built-in plugin, `std`. Any user may run it, so all its steps are short. */
#pragma once

#include <phalanstery/plugin.h>

enum {
    STD_KERNELS = 6
};

extern const phl_plugin_def std_descriptor;
