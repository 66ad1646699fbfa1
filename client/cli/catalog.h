/*
 * The list of all commands, which the help and the completion share. A new command is added in
 * catalog.c.
 */
#pragma once

#include "client/cli/command/command.h"

/* Returns all commands in the order of the help, followed by NULL. */
const struct command *const *catalog_commands(void);

/* Returns the command with this name, or NULL. `group` is the first of two words, or NULL. */
const struct command *catalog_find(const char *group, const char *word);

/* Returns the second word of the command's name if its first is `group`, and otherwise NULL. */
const char *catalog_word_in(const struct command *command, const char *group);

bool catalog_has_group(const char *word);

/* Prints the help of one group, or of the whole program if `group` is NULL. */
void catalog_print_help(const char *group);
