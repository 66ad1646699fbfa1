#include "client/cli/command.h"

#include "client/cli/report.h"

#include <getopt.h>
#include <glib.h>
#include <limits.h>
#include <stdio.h>

/* getopt_long() returns this plus a flag's index, which no short option can equal. */
enum {
    FIRST_KEY = UCHAR_MAX + 1,
};

struct common_flags common;

static const struct flag common_flags[] = {
    {"socket", "PATH", "talk to the daemon at this socket", &common.socket},
    {"json", NULL, "print JSON", &common.json},
    {"help", NULL, "print this help", &common.help},
    {"version", NULL, "print the version", &common.version},
    {0},
};

/* An array of struct flag, which the caller frees. */
static GArray *flags_of(const struct command *command)
{
    GArray *flags = g_array_new(FALSE, FALSE, sizeof(struct flag));
    for (const struct flag *flag = command ? command->flags : NULL; flag && flag->name; flag++)
        g_array_append_vals(flags, flag, 1);
    return g_array_append_vals(flags, common_flags, G_N_ELEMENTS(common_flags) - 1);
}

static int refuse_option(int key, char **words)
{
    if (key == ':')
        return report(CODE_USAGE, "%s needs an argument", words[optind - 1]);
    if (optopt >= FIRST_KEY)
        return report(CODE_USAGE, "%s: this option takes no argument", words[optind - 1]);
    if (optopt)
        return report(CODE_USAGE, "unknown option -%c; see --help", optopt);
    return report(CODE_USAGE, "unknown option %s; see --help", words[optind - 1]);
}

static void set_flag(const struct flag *flag, const char *text)
{
    bool adds = *flag->value && flag->argument && g_str_has_suffix(flag->argument, ",...");
    g_autofree char *list = adds ? g_strconcat(*flag->value, ",", text, NULL) : NULL;
    *flag->value = adds ? g_intern_string(list) : text;
}

int command_parse(const struct command *command, char ***words)
{
    g_autoptr(GArray) flags = flags_of(command);
    g_autoptr(GArray) table = g_array_new(TRUE, FALSE, sizeof(struct option));
    for (unsigned i = 0; i < flags->len; i++) {
        const struct flag *flag = &g_array_index(flags, struct flag, i);
        struct option option = {flag->name, flag->argument ? required_argument : no_argument, NULL,
                                FIRST_KEY + (int)i};
        g_array_append_val(table, option);
    }

    const struct option *options = &g_array_index(table, struct option, 0);
    const char *letters = !command || command->wraps_program ? "+:h" : ":h";
    int count = (int)g_strv_length(*words);
    optind = 0; /* makes glibc start afresh */
    for (int key; (key = getopt_long(count, *words, letters, options, NULL)) != -1;) {
        if (key == 'h')
            common.help = "";
        else if (key >= FIRST_KEY)
            set_flag(&g_array_index(flags, struct flag, key - FIRST_KEY), optarg ? optarg : "");
        else
            return refuse_option(key, *words);
    }
    *words += MIN(optind, count);
    return CODE_SUCCESS;
}

void command_print_flags(const struct command *command)
{
    g_autoptr(GArray) flags = flags_of(command);
    printf("\nOptions:\n");
    for (unsigned i = 0; i < flags->len; i++) {
        const struct flag *flag = &g_array_index(flags, struct flag, i);
        g_autofree char *form = g_strjoin(" ", flag->name, flag->argument, NULL);
        printf("  --%-18s%s\n", form, flag->help);
    }
}

void command_print_help(const struct command *command)
{
    g_autofree char *form = g_strjoin(" ", command->name, "[OPTION...]", command->operands, NULL);
    printf("Usage: phalanstery %s\n\n%s.\n", form, command->summary);
    command_print_flags(command);
    printf("\n%s", command->details);
}
