#include "client/cli/command.h"

const struct command *const why_commands[] = {NULL};
