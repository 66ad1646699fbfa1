#include "client/cli/why/commands.h"

const struct command *const why_commands[] = {&why_command, &value_show_command, NULL};
