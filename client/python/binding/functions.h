/* The functions of phalanstery._core, by their file. _core.pyi describes them. */
#pragma once

#include "client/python/binding/api.h"

extern PyMethodDef buffer_functions[], outcome_functions[], plugin_functions[], submit_functions[],
    value_functions[];
