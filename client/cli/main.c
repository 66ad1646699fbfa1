/* The phalanstery command: parses the command line, connects to the daemon and runs a command. */
#include "client/cli/catalog.h"
#include "client/cli/complete.h"
#include "client/cli/output/output.h"
#include "client/cli/output/report.h"
#include "proto/standard_fds.h"

#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <string.h>

static int print_help(const char *group, const struct command *command)
{
    if (command)
        command_print_help(command);
    else
        catalog_print_help(group);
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

static int execute(const struct command *command, char **operands)
{
    int code = command_count_operands(command, operands);
    if (!code && command->check)
        code = command->check(operands);
    if (code)
        return code;
    if (!command->wraps_program)
        signal(SIGPIPE, SIG_DFL); /* a reader that closes the pipe is no error to report */
    if (command->run)
        return command->run(operands);

    phl_connection *connection;
    code = command_connect(&connection, command->needs_running_daemon);
    if (code)
        return code;
    code = command->run_connected(connection, operands);
    phl_disconnect(connection);
    return code;
}

static int refuse_command(const char *group, const char *word)
{
    if (group && word)
        return report(CODE_USAGE, "unknown command '%s %s'; see %s --help", group, word, group);
    if (group)
        return report(CODE_USAGE, "a command is missing after %s; see %s --help", group, group);
    if (word)
        return report(CODE_USAGE, "unknown command '%s'; see --help", word);
    return report(CODE_USAGE, "a command is missing; see --help");
}

static int dispatch(char **words)
{
    const char *group = NULL;
    const struct command *command = NULL;
    int code = command_parse(NULL, &words);
    if (!code && *words && catalog_has_group(*words)) {
        group = *words;
        code = command_parse(NULL, &words);
    }
    if (!code && *words) {
        command = catalog_find(group, *words);
        code = command ? command_parse(command, &words) : refuse_command(group, *words);
    }
    if (code)
        return code;
    if (common.help)
        return print_help(group, command);
    if (common.version)
        return print_version();
    return command ? execute(command, words) : refuse_command(group, NULL);
}

int main(int argc, char **argv)
{
    standard_fds_fill(O_CLOEXEC);
    setlocale(LC_CTYPE, ""); /* decides which characters are printed as they are */
    __fsetlocking(stdout, FSETLOCKING_BYCALLER); /* only this thread prints */
    if (argc == 4 && strcmp(argv[1], "__complete") == 0) {
        complete(argv[2], argv[3]);
        return CODE_SUCCESS;
    }
    int code = dispatch(argv);
    if (fflush(stdout) != 0 || ferror(stdout))
        return report(code ? code : CODE_REFUSED, "cannot write the output: %s", strerror(errno));
    return code;
}
