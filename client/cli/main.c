/* The phalanstery command: the table of commands, and the way from the command line to one. */
#include "client/cli/command.h"
#include "client/cli/output.h"
#include "client/cli/report.h"

#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>

static const struct command *const commands[] = {
    &jobs_command, &limits_command, &status_command, &with_daemon_command, NULL,
};

static void print_overview(void)
{
    printf("Usage: phalanstery [OPTION...] COMMAND [ARGUMENT...]\n\n"
           "Inspect or start the Phalanstery task execution service.\n\n"
           "Commands:\n");
    for (const struct command *const *command = commands; *command; command++)
        printf("  %-20s%s\n", (*command)->name, (*command)->summary);
    command_print_flags(NULL);
    printf("\nExamples:\n"
           "  phalanstery with-daemon -- ./my-program\n"
           "  phalanstery status\n"
           "  phalanstery jobs --json\n\n"
           "See also 'phalanstery COMMAND --help', and phalanstery(1) for the exit codes.\n");
}

static int print_help(const struct command *command)
{
    if (command)
        command_print_help(command);
    else
        print_overview();
    return CODE_SUCCESS;
}

static int print_version(void)
{
    if (common.json)
        output_document(json_pack("{ss}", "version", PACKAGE_VERSION));
    else
        puts("phalanstery " PACKAGE_VERSION);
    return CODE_SUCCESS;
}

static const struct command *find_command(const char *name)
{
    const struct command *const *command = commands;
    while (*command && strcmp((*command)->name, name) != 0)
        command++;
    return *command;
}

static int run_command(const struct command *command, char **operands)
{
    if (!command->operands && *operands)
        return report(CODE_USAGE, "%s takes no argument, but got '%s'", command->name, *operands);
    if (command->run)
        return command->run(operands);

    /* One command makes a few calls, which do not repay the setting up of rings. */
    phl_connect_spec spec = {
        .size = sizeof spec, .socket = common.socket, .flags = PHL_SOCKET_ONLY};
    phl_connection *connection;
    int error = phl_connect_with(&spec, &connection);
    if (error)
        return report_connect(error);
    int code = command->run_connected(connection, operands);
    phl_disconnect(connection);
    return code;
}

static int dispatch(char **words)
{
    const struct command *command = NULL;
    int code = command_parse(NULL, &words);
    if (!code && *words) {
        command = find_command(*words);
        code = command ? command_parse(command, &words)
                       : report(CODE_USAGE, "unknown command '%s'; see --help", *words);
    }
    if (code)
        return code;
    if (common.help)
        return print_help(command);
    if (common.version)
        return print_version();
    if (!command)
        return report(CODE_USAGE, "a command is missing; see --help");
    return run_command(command, words);
}

int main(int argc, char **argv)
{
    (void)argc;
    setlocale(LC_CTYPE, ""); /* decides which characters a table prints as they are */
    int code = dispatch(argv);
    if (fflush(stdout) != 0 || ferror(stdout))
        return report(code ? code : CODE_REFUSED, "cannot write the output: %s", strerror(errno));
    return code;
}
