#include "client/cli/command/command.h"

#include "client/cli/output/report.h"

#include <getopt.h>
#include <glib.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

/* getopt_long() returns this plus a flag's index, which no short option can equal. */
enum {
    FIRST_KEY = UCHAR_MAX + 1,
};

enum {
    FORM_WIDTH = 20, /* of an option and its argument in the help */
};

struct common_flags common;

static GArray *uses; /* of struct flag_use */

static const struct flag common_flags[] = {
    {"socket", "PATH", "talk to the daemon at this socket", &common.socket},
    {"json", NULL, "print JSON", &common.json},
    {"help", NULL, "print this help", &common.help},
    {"version", NULL, "print the version", &common.version},
};

const struct flag *command_flag_at(const struct command *command, size_t index)
{
    for (const struct flag *flag = command ? command->flags : NULL; flag && flag->name; flag++)
        if (index-- == 0)
            return flag;
    return index < G_N_ELEMENTS(common_flags) ? &common_flags[index] : NULL;
}

/* `key` is one of the command's letters, or comes from the table for getopt_long(). */
static const struct flag *flag_of_key(const struct command *command, int key)
{
    if (key >= FIRST_KEY)
        return command_flag_at(command, (size_t)(key - FIRST_KEY));
    const struct flag *flag;
    for (size_t i = 0; (flag = command_flag_at(command, i)) && *flag->name != key; i++)
        continue;
    return flag;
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

/* An abbreviation would change its meaning, or lose it, when a later version adds an option. */
static int check_spelling(const struct flag *flag, char **words)
{
    const char *word = words[optind - (optarg == words[optind - 1] ? 2 : 1)];
    size_t length = strcspn(word, "=");
    if (length == strlen("--") + strlen(flag->name))
        return CODE_SUCCESS;
    return report(CODE_USAGE, "unknown option %.*s; see --help", (int)length, word);
}

static void set_flag(const struct flag *flag, const char *text)
{
    bool adds = *flag->value && flag->argument && g_str_has_suffix(flag->argument, ",...");
    g_autofree char *list = adds ? g_strconcat(*flag->value, ",", text, NULL) : NULL;
    *flag->value = adds ? g_intern_string(list) : text;
    if (!uses)
        uses = g_array_new(FALSE, FALSE, sizeof(struct flag_use));
    g_array_append_vals(uses, &(struct flag_use){flag->value, text}, 1);
}

const struct flag_use *command_flag_uses(size_t *count)
{
    *count = uses ? uses->len : 0;
    return uses ? &g_array_index(uses, struct flag_use, 0) : NULL;
}

int command_parse(const struct command *command, char ***words)
{
    g_autoptr(GArray) table = g_array_new(TRUE, FALSE, sizeof(struct option));
    const struct flag *flag;
    for (size_t i = 0; (flag = command_flag_at(command, i)); i++) {
        struct option option = {flag->name, flag->argument ? required_argument : no_argument, NULL,
                                FIRST_KEY + (int)i};
        g_array_append_val(table, option);
    }

    const struct option *options = &g_array_index(table, struct option, 0);
    g_autofree char *letters = g_strconcat(!command || command->wraps_program ? "+:h" : ":h",
                                           command ? command->letters : NULL, NULL);
    int count = (int)g_strv_length(*words);
    optind = 0; /* makes glibc start afresh */
    for (int key; (key = getopt_long(count, *words, letters, options, NULL)) != -1;) {
        if (key == 'h')
            common.help = "";
        else if (!(flag = flag_of_key(command, key)))
            return refuse_option(key, *words);
        else if (key >= FIRST_KEY && check_spelling(flag, *words) != CODE_SUCCESS)
            return CODE_USAGE;
        else
            set_flag(flag, flag->argument ? optarg : "");
    }
    *words += MIN(optind, count);
    return CODE_SUCCESS;
}

int command_count_operands(const struct command *command, char **operands)
{
    g_auto(GStrv) forms = g_strsplit(command->operands ? command->operands : "", " ", -1);
    for (char **form = forms; *form; form++) {
        if (strcmp(*form, "--") == 0)
            continue;
        if (!*operands && **form != '[')
            return report(CODE_USAGE, "%s needs %s; see --help", command->name, *form);
        if (!*operands || strstr(*form, "..."))
            return CODE_SUCCESS;
        operands++;
    }
    if (!*operands)
        return CODE_SUCCESS;
    return report(CODE_USAGE, "%s takes %s%s, but got '%s'", command->name, *forms ? "only " : "",
                  *forms ? command->operands : "no argument", *operands);
}

int command_connect(phl_connection **connection, bool needs_running_daemon)
{
    /* A command makes only a few calls, so setting up rings would cost more than it saves. */
    phl_connect_spec spec = {
        .size = sizeof spec,
        .socket = common.socket,
        .flags = PHL_SOCKET_ONLY | (needs_running_daemon ? 0 : PHL_DURING_DRAIN),
    };
    int error = phl_connect_with(&spec, connection);
    return error ? report_connect(error) : CODE_SUCCESS;
}

void command_print_flags(const struct command *command)
{
    printf("\nOptions:\n");
    const struct flag *flag;
    for (size_t i = 0; (flag = command_flag_at(command, i)); i++) {
        g_autofree char *form = g_strjoin(" ", flag->name, flag->argument, NULL);
        bool fits = strlen(form) + 2 <= FORM_WIDTH;
        printf("  --%-*s%s%*s%s\n", fits ? FORM_WIDTH : 0, form, fits ? "" : "\n",
               fits ? 0 : FORM_WIDTH + 4, "", flag->help);
    }
}

void command_print_help(const struct command *command)
{
    g_autofree char *form = g_strjoin(" ", command->name, "[OPTION...]", command->operands, NULL);
    printf("Usage: phalanstery %s\n\n%s.\n", form, command->summary);
    command_print_flags(command);
    printf("\n%s", command->details);
}
