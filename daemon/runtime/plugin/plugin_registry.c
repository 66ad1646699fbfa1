#include "daemon/runtime/plugin/plugin.h"

#include <string.h>

static void take_off(struct plugin *plugin)
{
    LIST_REMOVE(plugin, plugin_registry_link);
    module_unref(&plugin->module, 1);
}

struct plugin *plugin_registry_find(const struct plugin_registry *plugin_registry, const char *name)
{
    struct plugin *plugin = LIST_FIRST(plugin_registry);
    while (plugin && strcmp(plugin->name, name) != 0)
        plugin = LIST_NEXT(plugin, plugin_registry_link);
    return plugin;
}

bool plugin_registry_remove(struct plugin_registry *plugin_registry, const char *name)
{
    struct plugin *plugin = plugin_registry_find(plugin_registry, name);
    if (plugin)
        take_off(plugin);
    return plugin;
}

void plugin_registry_put(struct plugin_registry *plugin_registry, struct plugin *plugin)
{
    plugin_registry_remove(plugin_registry, plugin->name);
    LIST_INSERT_HEAD(plugin_registry, plugin, plugin_registry_link);
}

void plugin_registry_clear(struct plugin_registry *plugin_registry)
{
    while (!LIST_EMPTY(plugin_registry))
        take_off(LIST_FIRST(plugin_registry));
}
