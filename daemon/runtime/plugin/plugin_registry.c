#include "daemon/runtime/plugin/plugin_registry.h"

#include <string.h>

static void remove_plugin(struct plugin *plugin)
{
    LIST_REMOVE(plugin, plugin_registry_link);
    module_unref(&plugin->module, 1);
}

struct plugin *plugin_registry_find(const struct plugin_registry *registry, const char *name)
{
    struct plugin *plugin = LIST_FIRST(registry);
    while (plugin && strcmp(plugin->name, name) != 0)
        plugin = LIST_NEXT(plugin, plugin_registry_link);
    return plugin;
}

bool plugin_registry_remove(struct plugin_registry *registry, const char *name)
{
    struct plugin *plugin = plugin_registry_find(registry, name);
    if (plugin)
        remove_plugin(plugin);
    return plugin;
}

void plugin_registry_put(struct plugin_registry *registry, struct plugin *plugin)
{
    plugin_registry_remove(registry, plugin->name);
    LIST_INSERT_HEAD(registry, plugin, plugin_registry_link);
}

void plugin_registry_clear(struct plugin_registry *registry)
{
    while (!LIST_EMPTY(registry))
        remove_plugin(LIST_FIRST(registry));
}
