/* plugin list, load, reload and unload. */
#include "client/cli/command/command.h"
#include "client/cli/command/parse.h"
#include "client/cli/output/output.h"
#include "client/cli/output/report.h"
#include "client/cli/output/text.h"

#include <phalanstery/inspect.h>

#include <glib.h>
#include <string.h>

static const char *trusted;

static void clear_plugin(void *element)
{
    phl_plugin_info *plugin = element;
    g_free((char *)plugin->name);
    g_free((char *)plugin->path);
}

static int keep_plugin(const phl_plugin_info *info, void *plugins)
{
    phl_plugin_info copy = *info;
    copy.name = g_strdup(info->name);
    copy.path = g_strdup(info->path);
    g_array_append_val(plugins, copy);
    return 0;
}

static int compare_plugins(const void *left, const void *right)
{
    const phl_plugin_info *a = left;
    const phl_plugin_info *b = right;
    int order = strcmp(a->name, b->name);
    return order ? order : (a->session > b->session) - (a->session < b->session);
}

/*
 * Fetches a sorted array of phl_plugin_info, which the caller frees even after a failure. Returns
 * an exit code.
 */
static int fetch_plugins(phl_connection *connection, GArray **plugins)
{
    *plugins = g_array_new(FALSE, FALSE, sizeof(phl_plugin_info));
    g_array_set_clear_func(*plugins, clear_plugin);
    int error = phl_plugins_list(connection, keep_plugin, *plugins);
    g_array_sort(*plugins, compare_plugins);
    return error ? report_call(error) : CODE_SUCCESS;
}

static json_t *plugin_json(const phl_plugin_info *plugin)
{
    /* clang-format off */
    return json_pack("{so so sb so so so}",
                     "name", output_text(plugin->name),
                     "path", *plugin->path ? output_text(plugin->path) : json_null(),
                     "trusted", (plugin->flags & PHL_TRUSTED) != 0,
                     "session", plugin->session ? output_number(plugin->session) : json_null(),
                     "kernels", output_number(plugin->kernel_count),
                     "loaded_at", output_time(plugin->loaded_at));
    /* clang-format on */
}

static void add_row(struct libscols_table *table, const phl_plugin_info *plugin)
{
    g_autofree char *scope =
        plugin->session ? g_strdup_printf("session %" PRIu64, plugin->session) : g_strdup("kept");
    g_autofree char *count = text_count(plugin->kernel_count);
    g_autofree char *loaded = plugin->loaded_at ? text_time(plugin->loaded_at) : g_strdup("-");
    output_table_add(
        table, (const char *[]){plugin->name, plugin->flags & PHL_TRUSTED ? "trusted" : "fenced",
                                scope, count, loaded, *plugin->path ? plugin->path : "(built in)"});
}

static int list_plugins(phl_connection *connection, char **operands)
{
    (void)operands;
    g_autoptr(GArray) plugins = NULL;
    int code = fetch_plugins(connection, &plugins);
    if (code)
        return code;
    if (common.json) {
        for (size_t i = 0; i < plugins->len; i++)
            output_array_add(i, plugin_json(&g_array_index(plugins, phl_plugin_info, i)));
        output_array_finish(plugins->len);
        return CODE_SUCCESS;
    }
    struct libscols_table *table = output_table_new(
        (const char *[]){"NAME", "TRUST", "SCOPE", "KERNELS", "LOADED", "PATH", NULL});
    for (size_t i = 0; i < plugins->len; i++)
        add_row(table, &g_array_index(plugins, phl_plugin_info, i));
    return output_table_finish(table);
}

const struct command plugin_list_command = {
    .name = "plugin list",
    .summary = "List the plugins that are loaded",
    .details = "A kept plugin serves everyone. Any other belongs to one session.\n\n"
               "Examples:\n"
               "  phalanstery plugin list\n",
    .run_connected = list_plugins,
};

static int load_plugin(phl_connection *connection, char **operands)
{
    int error = phl_plugin_load(connection, *operands, PHL_KEEP | (trusted ? PHL_TRUSTED : 0));
    return error ? report_call(error) : CODE_SUCCESS;
}

const struct command plugin_load_command = {
    .name = "plugin load",
    .summary = "Load a plugin, and keep it for all users",
    .details = "It replaces a kept plugin of the same name for later jobs. Only root and the\n"
               "daemon's user may do this. A crash in a trusted plugin ends the daemon.\n\n"
               "Examples:\n"
               "  phalanstery plugin load ./kernels.so\n"
               "  phalanstery plugin load --trusted ./kernels.so\n",
    .flags =
        (const struct flag[]){
            {"trusted", NULL, "run it inside the daemon, not fenced", &trusted},
            {0},
        },
    .operands = "FILE",
    .needs_running_daemon = true,
    .run_connected = load_plugin,
};

static const phl_plugin_info *find_kept(const GArray *plugins, const char *name)
{
    for (size_t i = 0; i < plugins->len; i++) {
        const phl_plugin_info *plugin = &g_array_index(plugins, phl_plugin_info, i);
        if (plugin->flags & PHL_KEEP && strcmp(plugin->name, name) == 0)
            return plugin;
    }
    return NULL;
}

static int check_replaced(phl_connection *connection, const phl_plugin_info *old)
{
    g_autoptr(GArray) plugins = NULL;
    int code = fetch_plugins(connection, &plugins);
    const phl_plugin_info *now = find_kept(plugins, old->name);
    if (code || !now || now->loaded_at != old->loaded_at)
        return code;
    return report(CODE_REFUSED, "%s now holds a plugin of another name, which was loaded beside %s",
                  old->path, old->name);
}

static int reload_plugin(phl_connection *connection, char **operands)
{
    g_autoptr(GArray) plugins = NULL;
    int code = fetch_plugins(connection, &plugins);
    if (code)
        return code;
    const phl_plugin_info *old = find_kept(plugins, *operands);
    if (!old)
        return report(CODE_NOT_FOUND, "no plugin named \"%s\" is kept", *operands);
    if (!*old->path)
        return report(CODE_REFUSED, "%s has no file to be loaded from", old->name);
    int error = phl_plugin_load(connection, old->path, old->flags & (PHL_KEEP | PHL_TRUSTED));
    return error ? report_call(error) : check_replaced(connection, old);
}

const struct command plugin_reload_command = {
    .name = "plugin reload",
    .summary = "Load a kept plugin again from its path",
    .details = "Its trust stays the same. Jobs that were submitted keep the old version, and so\n"
               "do later ones if the new file cannot be loaded.\n\n"
               "Examples:\n"
               "  phalanstery plugin reload demo\n",
    .operands = "PLUGIN",
    .check = parse_check_names,
    .needs_running_daemon = true,
    .run_connected = reload_plugin,
};

static int unload_plugin(phl_connection *connection, char **operands)
{
    int error = phl_plugin_unload(connection, *operands);
    return error ? report_call(error) : CODE_SUCCESS;
}

const struct command plugin_unload_command = {
    .name = "plugin unload",
    .summary = "Unload a kept plugin",
    .details = "Jobs that were submitted still run.\n\n"
               "Examples:\n"
               "  phalanstery plugin unload demo\n",
    .operands = "PLUGIN",
    .check = parse_check_names,
    .run_connected = unload_plugin,
};
