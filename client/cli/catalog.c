#include "client/cli/catalog.h"

#include <glib.h>
#include <stdio.h>
#include <string.h>

static const struct command *const own_commands[] = {
    &jobs_command, &limits_command, &status_command, &with_daemon_command, NULL,
};

const struct command *const *catalog_commands(void)
{
    static const struct command *const *const lists[] = {own_commands, why_commands,
                                                         graph_commands};
    static GPtrArray *all;
    if (!all) {
        all = g_ptr_array_new_null_terminated(1, NULL, TRUE);
        for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
            for (const struct command *const *command = lists[i]; *command; command++)
                g_ptr_array_add(all, (void *)*command);
    }
    return (const struct command *const *)all->pdata;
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
    printf("Usage: phalanstery [OPTION...] %sCOMMAND [ARGUMENT...]\n\nCommands:\n", prefix);
    for (const struct command *const *command = catalog_commands(); *command; command++)
        if (!group || catalog_word_in(*command, group))
            printf("  %-22s%s\n", (*command)->name, (*command)->summary);
    command_print_flags(NULL);
    printf("\nSee also 'phalanstery %sCOMMAND --help', and phalanstery(1).\n", prefix);
}
