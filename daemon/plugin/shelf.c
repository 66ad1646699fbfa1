#include "daemon/plugin/plugin.h"

#include <string.h>

static void take_off(struct plugin *plugin)
{
    LIST_REMOVE(plugin, shelf_link);
    module_unref(&plugin->module, 1);
}

struct plugin *shelf_find(const struct shelf *shelf, const char *name)
{
    struct plugin *plugin = LIST_FIRST(shelf);
    while (plugin && strcmp(plugin->name, name) != 0)
        plugin = LIST_NEXT(plugin, shelf_link);
    return plugin;
}

bool shelf_remove(struct shelf *shelf, const char *name)
{
    struct plugin *plugin = shelf_find(shelf, name);
    if (plugin)
        take_off(plugin);
    return plugin;
}

void shelf_put(struct shelf *shelf, struct plugin *plugin)
{
    shelf_remove(shelf, plugin->name);
    LIST_INSERT_HEAD(shelf, plugin, shelf_link);
}

void shelf_clear(struct shelf *shelf)
{
    while (!LIST_EMPTY(shelf))
        take_off(LIST_FIRST(shelf));
}
