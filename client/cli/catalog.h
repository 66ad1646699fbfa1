/* Which commands there are. */
#pragma once

#include "client/cli/command/command.h"

/* All of them, in the order of the help, and then NULL. */
const struct command *const *catalog_commands(void);

/* The command with this name. `group` is the first of two words, or NULL. */
const struct command *catalog_find(const char *group, const char *word);

/* The second word of the command's name if its first is `group`, and else NULL. */
const char *catalog_word_in(const struct command *command, const char *group);

bool catalog_has_group(const char *word);

/* The help of the whole program, or of one group. */
void catalog_print_help(const char *group);
