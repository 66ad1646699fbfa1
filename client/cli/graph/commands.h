#pragma once

#include "client/cli/command.h"

extern const struct command graph_command;
extern const struct command trace_command;
