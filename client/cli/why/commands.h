#pragma once

#include "client/cli/command.h"

extern const struct command why_command;
extern const struct command value_show_command;
