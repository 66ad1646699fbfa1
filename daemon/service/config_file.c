#include "daemon/service/config_file.h"

#include "daemon/server/support/settings.h"
#include "daemon/service/ini_file.h"
#include "folders.h"
#include "proto/address.h"

#include <stdlib.h>
#include <unistd.h>

#define FILE_NAME "phalanstery/phalansteryd.conf"

struct reading {
    struct ini_file file;
    struct config *config;
    void (*set)(struct reading *reading, const char *key, const char *value); /* or NULL */
    char *section;                    /* its title, as the manual spells it */
    struct plugin_config *plugin;     /* whose section it is, or NULL */
    struct executor_config *executor; /* likewise */
    GHashTable *lines;                /* the line of each heading and key so far */
};

char *config_file_default(void)
{
    if (geteuid() == 0)
        return g_strdup(SYSCONFDIR "/" FILE_NAME);
    const char *folder = getenv("XDG_CONFIG_HOME");
    return folder && g_path_is_absolute(folder)
               ? g_build_filename(folder, FILE_NAME, NULL)
               : g_build_filename(g_get_home_dir(), ".config", FILE_NAME, NULL);
}

/* Notes the line of a heading or key, and refuses it if it came before. Takes over `what`. */
static void refuse_repeat(struct reading *reading, char *what)
{
    const int *earlier = g_hash_table_lookup(reading->lines, what);
    if (earlier)
        ini_file_refuse(&reading->file, "%s is already on line %d", what, *earlier);
    g_hash_table_insert(reading->lines, what, g_memdup2(&reading->file.line, sizeof(int)));
}

static bool is_limit(const char *name)
{
    enum limit limit;
    return error_into_code(find_limit(name, &limit)) == 0;
}

static void refuse_daemon_key(struct ini_file *file, const char *name)
{
    g_autoptr(GString) known = g_string_new(NULL);
    for (size_t i = 0; i < CONFIG_KEY_COUNT; i++)
        g_string_append_printf(known, "%s%s", i ? ", " : "", config_keys[i].name);
    ini_file_refuse(file, "[daemon] has no key named \"%.64s\", only %s", name, known->str);
}

static void set_daemon_key(struct reading *reading, const char *name, const char *value)
{
    struct ini_file *file = &reading->file;
    const struct config_key *key = config_key_find(name);
    if (!key)
        refuse_daemon_key(file, name);
    else if (!key->set(reading->config, value))
        ini_file_refuse(file, "%s takes %s, not \"%.64s\"", key->name, key->expected, value);
    else if (strcmp(name, "socket") == 0 && (*value != '/' || strlen(value) > SOCKET_PATH_MAX))
        ini_file_refuse(file, "socket takes an absolute path of at most %zu bytes, not \"%.128s\"",
                        SOCKET_PATH_MAX, value);
    else if (strcmp(name, "state-dir") == 0 && *value != '/')
        ini_file_refuse(file, "state-dir takes an absolute path, not \"%.128s\"", value);
}

static void set_limit(struct reading *reading, const char *name, const char *value)
{
    enum limit limit;
    uint64_t amount;
    struct error *error = parse_limit(name, value, &limit, &amount);
    if (error)
        ini_file_refuse(&reading->file, "%s", error->message);
    else
        reading->config->limits[limit] = amount;
    error_unref(error);
}

static void note_location(const struct reading *reading, char **location)
{
    g_free(*location);
    *location = g_strdup_printf("%s:%d", reading->file.path, reading->file.line);
}

/* Resolves a path against the file's folder. ".." stays, since it may follow a link. */
static char *beside_file(const struct ini_file *file, const char *path)
{
    if (g_path_is_absolute(path))
        return g_strdup(path);
    g_autofree char *here = g_path_is_absolute(file->path) ? g_strdup("/") : g_get_current_dir();
    g_autofree char *whole = g_build_filename(here, file->path, NULL);
    g_autofree char *folder = g_path_get_dirname(whole);
    return g_build_filename(folder, path, NULL);
}

static void set_plugin_key(struct reading *reading, const char *name, const char *value)
{
    struct ini_file *file = &reading->file;
    struct plugin_config *plugin = reading->plugin;
    if (strcmp(name, "trusted") == 0) {
        if (!parse_boolean(value, &plugin->trusted))
            ini_file_refuse(file, "trusted takes yes or no, not \"%.64s\"", value);
    } else if (strcmp(name, "path") != 0) {
        ini_file_refuse(file, "a plugin has no key named \"%.64s\", only path, trusted", name);
    } else if (!*value) {
        ini_file_refuse(file, "path takes the path of the plugin's file");
    } else {
        plugin->path = beside_file(file, value);
        note_location(reading, &plugin->location);
    }
}

static void set_executor_key(struct reading *reading, const char *name, const char *value)
{
    struct ini_file *file = &reading->file;
    struct executor_plan *plan = &reading->executor->plan;
    uint64_t number = 0;
    if (strcmp(name, "workers") == 0) {
        if (!parse_between(value, 1, WORKERS_MAX, &number))
            ini_file_refuse(file, "workers takes a number from 1 to %d, not \"%.64s\"", WORKERS_MAX,
                            value);
        plan->workers = (unsigned)number;
    } else if (strcmp(name, "scheduler") == 0) {
        if (!parse_scheduler(value, &plan->debug, &plan->seed))
            ini_file_refuse(file, "scheduler takes " SCHEDULER_EXPECTED ", not \"%.64s\"", value);
    } else if (strcmp(name, "node") == 0) {
        bool any = g_ascii_strcasecmp(value, "any") == 0;
        if (!any && !parse_between(value, 0, INT32_MAX, &number))
            ini_file_refuse(file, "node takes any or the number of a NUMA node, not \"%.64s\"",
                            value);
        plan->node_plus_one = any ? 0 : (uint32_t)number + 1;
    } else {
        ini_file_refuse(
            file, "an executor has no key named \"%.64s\", only workers, scheduler, node", name);
    }
    if (plan->debug && plan->workers > 1)
        ini_file_refuse(file, "the debug scheduler has exactly one worker");
}

/* Returns the section where a key belongs if that is not the present one, or else NULL. */
static const char *proper_section(const struct reading *reading, const char *name)
{
    if (reading->executor && (strcmp(name, "workers") == 0 || strcmp(name, "scheduler") == 0))
        return NULL;
    const char *section = config_key_find(name) ? "daemon" : is_limit(name) ? "limits" : NULL;
    return g_strcmp0(section, reading->section) == 0 ? NULL : section;
}

static void take_pair(struct ini_file *file, const char *key, const char *value)
{
    struct reading *reading = container_of(file, struct reading, file);
    g_autofree char *name = g_ascii_strdown(key, -1);
    const char *section = proper_section(reading, name);
    if (section)
        ini_file_refuse(file, "%s belongs under the heading [%s]", name, section);
    else if (!reading->section)
        ini_file_refuse(file, "\"%.64s\" is in no section", key);
    else
        refuse_repeat(reading, g_strdup_printf("%s in [%s]", name, reading->section));
    if (!file->error)
        reading->set(reading, name, value);
}

static void begin_named(struct reading *reading, const char *kind, const char *name)
{
    if (!*name || name[strspn(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_-")])
        ini_file_refuse(&reading->file,
                        "[%s NAME] takes a name of letters, digits, '_' and '-', not \"%.64s\"",
                        kind, name);
    reading->section = g_strconcat(kind, " ", name, NULL);
    refuse_repeat(reading, g_strdup_printf("[%s]", reading->section));
}

static void begin_plugin(struct reading *reading, const char *name)
{
    if (strcmp(name, "std") == 0 || strcmp(name, "builtin") == 0)
        ini_file_refuse(&reading->file, "the name \"%s\" is reserved for the daemon's own kernels",
                        name);
    begin_named(reading, "plugin", name);
    reading->plugin = config_add_plugin(reading->config, name);
    reading->set = set_plugin_key;
    note_location(reading, &reading->plugin->location);
}

static void begin_executor(struct reading *reading, const char *name)
{
    if (strcmp(name, "default") == 0 || strcmp(name, "blocking") == 0)
        ini_file_refuse(&reading->file, "the executor \"%s\" is set under the heading [daemon]",
                        name);
    if (strlen(name) > EXECUTOR_NAME_MAX)
        ini_file_refuse(&reading->file, "an executor's name has at most %d bytes",
                        EXECUTOR_NAME_MAX);
    begin_named(reading, "executor", name);
    reading->executor = config_add_executor(reading->config, name);
    reading->set = set_executor_key;
    note_location(reading, &reading->executor->location);
}

static void end_section(struct reading *reading)
{
    const struct plugin_config *plugin = g_steal_pointer(&reading->plugin);
    if (plugin && !plugin->path && !reading->file.error)
        reading->file.error = error_new(-EINVAL, "%s: the plugin has no path", plugin->location);
    reading->executor = NULL;
    g_free(g_steal_pointer(&reading->section));
}

static void take_heading(struct ini_file *file, const char *title)
{
    struct reading *reading = container_of(file, struct reading, file);
    size_t length = strcspn(title, " \t");
    const char *name = title + length + strspn(title + length, " \t");
    g_autofree char *kind = g_ascii_strdown(title, (gssize)length);
    end_section(reading);
    if (strcmp(kind, "plugin") == 0) {
        begin_plugin(reading, name);
    } else if (strcmp(kind, "executor") == 0) {
        begin_executor(reading, name);
    } else if (!*name && (strcmp(kind, "daemon") == 0 || strcmp(kind, "limits") == 0)) {
        reading->set = strcmp(kind, "daemon") == 0 ? set_daemon_key : set_limit;
        reading->section = g_steal_pointer(&kind);
    } else {
        ini_file_refuse(file,
                        "there is no section [%.64s], only [daemon], [limits], [executor NAME] and "
                        "[plugin NAME]",
                        title);
    }
}

struct error *config_file_read(struct config *config, const char *path, bool optional)
{
    g_autoptr(GHashTable) lines = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    struct reading reading = {
        .file = {.path = path, .heading = take_heading, .pair = take_pair},
        .config = config,
        .lines = lines,
    };
    ini_file_read(&reading.file, optional);
    end_section(&reading);
    return reading.file.error;
}
