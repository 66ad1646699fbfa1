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
    MOST_OFFERS = 5000,   /* past which there are none, since some would mislead */
    PATIENCE_SECONDS = 3, /* after which the shell gets its prompt back */
};

/* What the words before the cursor have said. */
struct place {
    const char *group;
    const struct command *command;
    const struct flag *flag; /* whose argument comes next */
    const char *first_operand;
    size_t operands;
    bool options_ended;
};

struct offers {
    const char *prefix;
    const char *sort;
    const char *kernel; /* whose fields are wanted */
    GPtrArray *words;
};

/* As a visitor, it ends a listing that has too many. */
static int offer(struct offers *offers, const char *word)
{
    if (g_str_has_prefix(word, offers->prefix))
        g_ptr_array_add(offers->words, g_strdup(word));
    return offers->words->len > MOST_OFFERS;
}

static int offer_id(const phl_job_info *info, void *offers)
{
    char id[17];
    g_snprintf(id, sizeof id, ID_FORMAT, info->id);
    return offer(offers, id);
}

static int offer_value(const phl_value_info *info, void *offers)
{
    return offer(offers, info->name);
}

static int offer_plugin(const phl_plugin_info *info, void *offers)
{
    return info->flags & PHL_KEEP && *info->path ? offer(offers, info->name) : 0;
}

static int offer_executor(const phl_executor_info *info, void *offers)
{
    return info->leaving ? 0 : offer(offers, info->name);
}

static int offer_kernel(const phl_kernel_info *info, void *offers)
{
    return offer(offers, info->name);
}

static int offer_fields(const phl_kernel_info *info, void *context)
{
    struct offers *offers = context;
    for (size_t i = 0; i < info->field_count && g_strcmp0(info->name, offers->kernel) == 0; i++) {
        g_autofree char *stem = g_strconcat(info->fields[i]->name, "=", NULL);
        offer(offers, stem);
    }
    offers->sort = "stems";
    return 0;
}

static void offer_from_daemon(struct offers *offers, const char *form)
{
    static const char *const live[] = {"ID",     "NAME",        "PLUGIN", "EXECUTOR",
                                       "KERNEL", "FIELD=VALUE", NULL};
    phl_connection *connection;
    if (!g_strv_contains(live, form) || command_connect(&connection, false))
        return;
    if (strcmp(form, "ID") == 0)
        (void)phl_jobs_list(connection, offer_id, offers);
    else if (strcmp(form, "NAME") == 0)
        (void)phl_values_list(connection, offer_value, offers);
    else if (strcmp(form, "PLUGIN") == 0)
        (void)phl_plugins_list(connection, offer_plugin, offers);
    else if (strcmp(form, "EXECUTOR") == 0)
        (void)phl_executors_list(connection, offer_executor, offers);
    else
        (void)phl_kernels_list(connection,
                               strcmp(form, "KERNEL") == 0 ? offer_kernel : offer_fields, offers);
    phl_disconnect(connection);
}

static void offer_users(struct offers *offers)
{
    for (const struct passwd *user; (user = getpwent()) && !offer(offers, user->pw_name);)
        continue;
    endpwent();
}

/* `written` is a word of the help, such as "[ID...]". */
static void offer_form(struct offers *offers, const char *written)
{
    const char *comma = strrchr(offers->prefix, ',');
    if (comma && g_str_has_suffix(written, ",..."))
        offers->prefix = comma + 1;
    written += *written == '[';
    g_autofree char *form = g_strndup(written, strcspn(written, ",.]"));
    g_auto(GStrv) choices = g_strsplit(form, "|", -1);
    if (strchr(form, '|'))
        for (char **choice = choices; *choice; choice++)
            offer(offers, *choice);
    else if (g_strv_contains((const char *[]){"FILE", "PATH", "ARGUMENT", NULL}, form))
        offers->sort = "files";
    else if (strcmp(form, "COMMAND") == 0)
        offers->sort = "programs";
    else if (strcmp(form, "USER") == 0)
        offer_users(offers);
    else
        offer_from_daemon(offers, form);
}

static void offer_operand(struct offers *offers, const struct place *place)
{
    const char *operands = place->command->operands ? place->command->operands : "";
    g_auto(GStrv) forms = g_strsplit(operands + strspn(operands, "- "), " ", -1);
    size_t count = g_strv_length(forms);
    offers->kernel = place->first_operand;
    if (place->operands < count)
        offer_form(offers, forms[place->operands]);
    else if (count && strstr(forms[count - 1], "..."))
        offer_form(offers, forms[count - 1]);
}

/* Bash drops the repetitions of a group's name. */
static void offer_commands(struct offers *offers, const char *group)
{
    for (const struct command *const *command = catalog_commands(); *command; command++) {
        g_autofree char *first = g_strndup((*command)->name, strcspn((*command)->name, " "));
        const char *word = group ? catalog_word_in(*command, group) : first;
        if (word)
            offer(offers, word);
    }
}

static void offer_flags(struct offers *offers, const struct command *command)
{
    const struct flag *flag;
    for (size_t i = 0; (flag = command_flag_at(command, i)); i++) {
        g_autofree char *option = g_strconcat("--", flag->name, NULL);
        offer(offers, option);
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

static void pass_option(struct place *place, const char *word)
{
    const struct flag *flag = find_flag(place->command, word);
    const char *equals = strchr(word, '=');
    if (strcmp(word, "--") == 0)
        place->options_ended = place->command;
    else if (flag && flag->argument && equals)
        *flag->value = equals + 1;
    else if (flag && flag->argument)
        place->flag = flag;
}

/* False at a command that does not exist. */
static bool pass(struct place *place, const char *word)
{
    if (place->flag) {
        *place->flag->value = word; /* for the sake of --socket */
        place->flag = NULL;
    } else if (*word == '-' && !place->options_ended) {
        pass_option(place, word);
    } else if (place->command) {
        place->first_operand = place->operands++ ? place->first_operand : word;
        place->options_ended |= place->command->wraps_program;
    } else if (!place->group && catalog_has_group(word)) {
        place->group = word;
    } else {
        place->command = catalog_find(place->group, word);
        return place->command;
    }
    return true;
}

static void offer_at(struct offers *offers, struct place *place)
{
    bool is_option = !place->flag && *offers->prefix == '-' && !place->options_ended;
    const char *equals = strchr(offers->prefix, '=');
    if (is_option && equals) {
        place->flag = find_flag(place->command, offers->prefix);
        offers->prefix = equals + 1;
        if (!place->flag || !place->flag->argument)
            return;
    }
    if (place->flag)
        offer_form(offers, place->flag->argument);
    else if (is_option)
        offer_flags(offers, place->command);
    else if (place->command)
        offer_operand(offers, place);
    else
        offer_commands(offers, place->group);
}

void complete(const char *text, const char *typed)
{
    struct line line;
    if (!line_parse(text, &line))
        return;
    alarm(PATIENCE_SECONDS);
    struct place place = {0};
    char **word = line.words + 1;
    while (word[1] && pass(&place, *word))
        word++;
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    struct offers offers = {.prefix = *word, .sort = "words", .words = words};
    if (!word[1])
        offer_at(&offers, &place);
    alarm(0);

    puts(offers.sort);
    for (size_t i = 0; words->len <= MOST_OFFERS && i < words->len; i++)
        line_print_completion(&line, typed, (const char *)words->pdata[i] + strlen(offers.prefix));
    g_strfreev(line.words);
}
