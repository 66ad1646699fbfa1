#include "client/cli/graph/commands.h"

const struct command *const graph_commands[] = {&graph_command, &trace_command, NULL};
