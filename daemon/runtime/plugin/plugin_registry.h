/*
 * The plugins that can be found by name: those of one session, or those that the daemon keeps. A
 * registry has no lock of its own. It holds a reference to each of its plugins.
 */
#pragma once

#include "daemon/runtime/plugin/plugin.h"

/* All zeros is an empty registry. */
LIST_HEAD(plugin_registry, plugin);

/* Adds the plugin and takes over a reference to it. Removes any other plugin of that name. */
void plugin_registry_put(struct plugin_registry *registry, struct plugin *plugin);

/* Returns the plugin of that name without a new reference, or NULL. */
struct plugin *plugin_registry_find(const struct plugin_registry *registry, const char *name);

/* Returns false if the registry has no plugin of that name. */
bool plugin_registry_remove(struct plugin_registry *registry, const char *name);

void plugin_registry_clear(struct plugin_registry *registry);
