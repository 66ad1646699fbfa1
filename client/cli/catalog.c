#include "client/cli/catalog.h"

#include <glib.h>
#include <stdio.h>
#include <string.h>

extern const struct command submit_command, run_command, jobs_command, show_command, wait_command,
    result_command, log_command, cancel_command, forget_command, why_command, value_show_command,
    value_list_command, value_put_command, value_get_command, value_watch_command,
    value_unlink_command, plugin_list_command, plugin_load_command, plugin_reload_command,
    plugin_unload_command, kernels_command, executor_list_command, executor_create_command,
    executor_destroy_command, status_command, top_command, sessions_command, limits_command,
    metrics_command, pause_command, resume_command, with_daemon_command, graph_command,
    trace_command;

static const struct command *const commands[] = {
    &submit_command,
    &run_command,
    &jobs_command,
    &show_command,
    &wait_command,
    &result_command,
    &log_command,
    &cancel_command,
    &forget_command,
    &why_command,
    &value_show_command,
    &value_list_command,
    &value_put_command,
    &value_get_command,
    &value_watch_command,
    &value_unlink_command,
    &plugin_list_command,
    &plugin_load_command,
    &plugin_reload_command,
    &plugin_unload_command,
    &kernels_command,
    &executor_list_command,
    &executor_create_command,
    &executor_destroy_command,
    &status_command,
    &top_command,
    &sessions_command,
    &limits_command,
    &metrics_command,
    &pause_command,
    &resume_command,
    &with_daemon_command,
    &graph_command,
    &trace_command,
    NULL,
};

static const char overview[] =
    "\nExit codes:\n"
    "  0 success      3 job canceled           6 permission denied  9 other refusal\n"
    "  1 job failed   4 timed out or pending   7 daemon unreachable\n"
    "  2 bad usage    5 not found              8 limit reached\n"
    "\nExamples:\n"
    "  phalanstery with-daemon -- ./my-program\n"
    "  phalanstery run std.append text=hello --write notes\n"
    "  phalanstery jobs --state error\n";

const struct command *const *catalog_commands(void)
{
    return commands;
}

const char *catalog_word_in(const struct command *command, const char *group)
{
    size_t length = strlen(group);
    bool belongs = strncmp(command->name, group, length) == 0 && command->name[length] == ' ';
    return belongs ? command->name + length + 1 : NULL;
}

const struct command *catalog_find(const char *group, const char *word)
{
    const struct command *const *command = catalog_commands();
    while (*command &&
           g_strcmp0(group ? catalog_word_in(*command, group) : (*command)->name, word) != 0)
        command++;
    return *command;
}

bool catalog_has_group(const char *word)
{
    const struct command *const *command = catalog_commands();
    while (*command && !catalog_word_in(*command, word))
        command++;
    return *command;
}

void catalog_print_help(const char *group)
{
    g_autofree char *prefix = group ? g_strconcat(group, " ", NULL) : g_strdup("");
    printf("Usage: phalanstery [OPTION...] %sCOMMAND [ARGUMENT...]\n\n%sCommands:\n", prefix,
           group ? "" : "Run and inspect jobs of the Phalanstery task execution service.\n\n");
    for (const struct command *const *command = catalog_commands(); *command; command++)
        if (!group || catalog_word_in(*command, group))
            printf("  %-22s%s\n", (*command)->name, (*command)->summary);
    command_print_flags(NULL);
    if (!group)
        fputs(overview, stdout);
    printf("\nSee also 'phalanstery %sCOMMAND --help', and phalanstery(1).\n", prefix);
}
