/* What a command declares about itself, and the parsing and help that follow from that. */
#pragma once

#include <phalanstery/client.h>

#include <stdbool.h>

/*
 * A long option. An array of them ends in one without a name. If `argument` ends in ",...", the
 * option takes a list, to which repeating it adds.
 */
struct flag {
    const char *name;
    const char *argument; /* as the help writes it, or NULL if it takes none */
    const char *help;
    const char **value; /* receives the argument, or "" */
};

/* The options that come before or after the name of any command. NULL means not given. */
struct common_flags {
    const char *socket;
    const char *json;
    const char *help;
    const char *version;
};

extern struct common_flags common;

/* One occurrence of an option on the command line. */
struct flag_use {
    const char **value; /* that of its struct flag, which tells it from the others */
    const char *text;
};

/*
 * command_count_operands() checks the operands against `operands`, such as "KERNEL
 * [FIELD=VALUE...]". Completion goes by the same words, and by those of the flags' arguments: ID,
 * NAME (of a value), KERNEL, PLUGIN, EXECUTOR, USER, FILE, PATH and choices such as "low|high" are
 * completed, and no other word is.
 */
struct command {
    const char *name; /* one word, or that of a group and a second one */
    const char *summary;
    const char *details;      /* the end of its help, with examples */
    const struct flag *flags; /* or NULL */
    const char *letters;      /* short options, each for its first flag with that initial */
    const char *operands;     /* as the help writes them, or NULL if it takes none */
    bool wraps_program;       /* the first operand ends the options */

    bool needs_running_daemon; /* it waits for the next one if the service is draining */

    /* Unless NULL, it runs before the daemon is called, to refuse bad usage with an exit code. */
    int (*check)(char **operands);

    /* It has one of these. Both return the exit code, and `operands` ends in NULL. */
    int (*run)(char **operands);
    int (*run_connected)(phl_connection *connection, char **operands);
};

/*
 * Parses the options that follow (*words)[0] and moves *words to the operands. A NULL command
 * stands for what precedes a command's name. Returns an exit code.
 */
int command_parse(const struct command *command, char ***words);

/*
 * Returns the option with that index, or NULL past the last. The command's own options come first,
 * unless it is NULL, and then the common ones.
 */
const struct flag *command_flag_at(const struct command *command, size_t index);

/* Returns every option that was parsed, in order. This is how a command reads repeated options. */
const struct flag_use *command_flag_uses(size_t *count);

/* Refuses too few or too many operands. Returns an exit code. */
int command_count_operands(const struct command *command, char **operands);

/* Connects as the common options say, and returns an exit code. */
int command_connect(phl_connection **connection, bool needs_running_daemon);

void command_print_help(const struct command *command);

/* Lists the command's own options, unless it is NULL, and the common ones. */
void command_print_flags(const struct command *command);
