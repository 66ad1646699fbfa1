#include "client/cli/complete.h"

#include "client/cli/catalog.h"
#include "client/cli/output/output.h"
#include "client/cli/shell-line.h"

#include <phalanstery/inspect.h>

#include <glib.h>
#include <pwd.h>
#include <string.h>
#include <unistd.h>

enum {
    CANDIDATES_MAX = 5000, /* with more, none is printed, since a part would mislead */
    TIMEOUT_SECONDS = 3,   /* after which the shell gets its prompt back */
};

/* What the words before the cursor have said. */
struct parse_state {
    const char *group;
    const struct command *command;
    const struct flag *flag; /* whose argument comes next */
    const char *first_operand;
    size_t operands;
    bool options_ended;
};

struct candidates {
    const char *prefix;
    const char *kind;
    const char *kernel; /* whose fields are wanted */
    GPtrArray *words;
};

/* Adds the word if it has the prefix. Returns 1 once there are too many, which ends a listing. */
static int add_candidate(struct candidates *candidates, const char *word)
{
    if (g_str_has_prefix(word, candidates->prefix))
        g_ptr_array_add(candidates->words, g_strdup(word));
    return candidates->words->len > CANDIDATES_MAX;
}

static int suggest_id(const phl_job_info *info, void *candidates)
{
    char id[17];
    g_snprintf(id, sizeof id, ID_FORMAT, info->id);
    return add_candidate(candidates, id);
}

static int suggest_value(const phl_value_info *info, void *candidates)
{
    return add_candidate(candidates, info->name);
}

static int suggest_plugin(const phl_plugin_info *info, void *candidates)
{
    return info->flags & PHL_KEEP && *info->path ? add_candidate(candidates, info->name) : 0;
}

static int suggest_executor(const phl_executor_info *info, void *candidates)
{
    return info->leaving ? 0 : add_candidate(candidates, info->name);
}

static int suggest_kernel(const phl_kernel_info *info, void *candidates)
{
    return add_candidate(candidates, info->name);
}

static int suggest_fields(const phl_kernel_info *info, void *context)
{
    struct candidates *candidates = context;
    for (size_t i = 0; i < info->field_count && g_strcmp0(info->name, candidates->kernel) == 0;
         i++) {
        g_autofree char *stem = g_strconcat(info->fields[i]->name, "=", NULL);
        add_candidate(candidates, stem);
    }
    candidates->kind = "stems";
    return 0;
}

static void suggest_from_daemon(struct candidates *candidates, const char *form)
{
    static const char *const live[] = {"ID",     "NAME",        "PLUGIN", "EXECUTOR",
                                       "KERNEL", "FIELD=VALUE", NULL};
    phl_connection *connection;
    if (!g_strv_contains(live, form) || command_connect(&connection, false))
        return;
    if (strcmp(form, "ID") == 0)
        (void)phl_jobs_list(connection, suggest_id, candidates);
    else if (strcmp(form, "NAME") == 0)
        (void)phl_values_list(connection, suggest_value, candidates);
    else if (strcmp(form, "PLUGIN") == 0)
        (void)phl_plugins_list(connection, suggest_plugin, candidates);
    else if (strcmp(form, "EXECUTOR") == 0)
        (void)phl_executors_list(connection, suggest_executor, candidates);
    else
        (void)phl_kernels_list(
            connection, strcmp(form, "KERNEL") == 0 ? suggest_kernel : suggest_fields, candidates);
    phl_disconnect(connection);
}

static void suggest_users(struct candidates *candidates)
{
    for (const struct passwd *user;
         (user = getpwent()) && !add_candidate(candidates, user->pw_name);)
        continue;
    endpwent();
}

/* `written` is a word of the help, such as "[ID...]". */
static void suggest_form(struct candidates *candidates, const char *written)
{
    const char *comma = strrchr(candidates->prefix, ',');
    if (comma && g_str_has_suffix(written, ",..."))
        candidates->prefix = comma + 1;
    written += *written == '[';
    g_autofree char *form = g_strndup(written, strcspn(written, ",.]"));
    g_auto(GStrv) choices = g_strsplit(form, "|", -1);
    if (strchr(form, '|'))
        for (char **choice = choices; *choice; choice++)
            add_candidate(candidates, *choice);
    else if (g_strv_contains((const char *[]){"FILE", "PATH", "ARGUMENT", NULL}, form))
        candidates->kind = "files";
    else if (strcmp(form, "COMMAND") == 0)
        candidates->kind = "programs";
    else if (strcmp(form, "USER") == 0)
        suggest_users(candidates);
    else
        suggest_from_daemon(candidates, form);
}

static void suggest_operand(struct candidates *candidates, const struct parse_state *state)
{
    const char *operands = state->command->operands ? state->command->operands : "";
    g_auto(GStrv) forms = g_strsplit(operands + strspn(operands, "- "), " ", -1);
    size_t count = g_strv_length(forms);
    candidates->kernel = state->first_operand;
    if (state->operands < count)
        suggest_form(candidates, forms[state->operands]);
    else if (count && strstr(forms[count - 1], "..."))
        suggest_form(candidates, forms[count - 1]);
}

/* Bash drops the repetitions of a group's name. */
static void suggest_commands(struct candidates *candidates, const char *group)
{
    for (const struct command *const *command = catalog_commands(); *command; command++) {
        g_autofree char *first = g_strndup((*command)->name, strcspn((*command)->name, " "));
        const char *word = group ? catalog_word_in(*command, group) : first;
        if (word)
            add_candidate(candidates, word);
    }
}

static void suggest_flags(struct candidates *candidates, const struct command *command)
{
    const struct flag *flag;
    for (size_t i = 0; (flag = command_flag_at(command, i)); i++) {
        g_autofree char *option = g_strconcat("--", flag->name, NULL);
        add_candidate(candidates, option);
    }
}

/* The flag of "--name" or "--name=argument", or NULL. */
static const struct flag *find_flag(const struct command *command, const char *word)
{
    if (!g_str_has_prefix(word, "--"))
        return NULL;
    g_autofree char *name = g_strndup(word + 2, strcspn(word + 2, "="));
    const struct flag *flag;
    for (size_t i = 0; (flag = command_flag_at(command, i)) && strcmp(flag->name, name) != 0; i++)
        continue;
    return flag;
}

static void parse_option(struct parse_state *state, const char *word)
{
    const struct flag *flag = find_flag(state->command, word);
    const char *equals = strchr(word, '=');
    if (strcmp(word, "--") == 0)
        state->options_ended = state->command;
    else if (flag && flag->argument && equals)
        *flag->value = equals + 1;
    else if (flag && flag->argument)
        state->flag = flag;
}

/* Moves past one word. Returns false at a command that does not exist. */
static bool parse_word(struct parse_state *state, const char *word)
{
    if (state->flag) {
        *state->flag->value = word; /* for the sake of --socket */
        state->flag = NULL;
    } else if (*word == '-' && !state->options_ended) {
        parse_option(state, word);
    } else if (state->command) {
        state->first_operand = state->operands++ ? state->first_operand : word;
        state->options_ended |= state->command->wraps_program;
    } else if (!state->group && catalog_has_group(word)) {
        state->group = word;
    } else {
        state->command = catalog_find(state->group, word);
        return state->command;
    }
    return true;
}

static void suggest_at(struct candidates *candidates, struct parse_state *state)
{
    bool is_option = !state->flag && *candidates->prefix == '-' && !state->options_ended;
    const char *equals = strchr(candidates->prefix, '=');
    if (is_option && equals) {
        state->flag = find_flag(state->command, candidates->prefix);
        candidates->prefix = equals + 1;
        if (!state->flag || !state->flag->argument)
            return;
    }
    if (state->flag)
        suggest_form(candidates, state->flag->argument);
    else if (is_option)
        suggest_flags(candidates, state->command);
    else if (state->command)
        suggest_operand(candidates, state);
    else
        suggest_commands(candidates, state->group);
}

void complete(const char *text, const char *typed)
{
    struct shell_line line;
    if (!shell_line_parse(text, &line))
        return;
    alarm(TIMEOUT_SECONDS);
    struct parse_state state = {0};
    char **word = line.words + 1;
    while (word[1] && parse_word(&state, *word))
        word++;
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    struct candidates candidates = {.prefix = *word, .kind = "words", .words = words};
    if (!word[1])
        suggest_at(&candidates, &state);
    alarm(0);

    puts(candidates.kind);
    for (size_t i = 0; words->len <= CANDIDATES_MAX && i < words->len; i++)
        shell_line_print_completion(&line, typed,
                                    (const char *)words->pdata[i] + strlen(candidates.prefix));
    g_strfreev(line.words);
}
