#include "client/cli/command.h"

const struct command *const graph_commands[] = {NULL};
