/*
 * One loaded version of a plugin, trusted or fenced. Registries, kernel handles and clients' jobs
 * hold references to its `module`, and it unloads when the last is dropped.
 */
#pragma once

#include "daemon/runtime/plugin/descriptor.h"
#include "daemon/runtime/plugin/promise.h"

#include <sys/queue.h>

struct plugin {
    struct module module;
    const char *name;
    char *path;      /* of the file that it came from, or NULL */
    uint64_t loaded; /* when it was loaded, on CLOCK_REALTIME */
    bool trusted;
    bool is_configured; /* it was loaded because the daemon's settings name it */
    struct kernel *kernels;
    size_t kernel_count;
    GHashTable *by_name; /* the kernels by name if they are many, or else NULL */
    size_t name_bytes;   /* how much it has added to the interned names, which are never freed */
    LIST_ENTRY(plugin) plugin_registry_link;
    struct promises promises; /* used only if its kernels run in this process */
};

static inline struct plugin *plugin_of(const struct kernel *kernel)
{
    return container_of(kernel->module, struct plugin, module);
}

/*
 * Makes a kernel like `model` for each one in `def`, which has been checked and must outlast the
 * plugin. The caller gets one reference, and `unload` runs after the last. If this fails and has
 * set `kernels`, the plugin still needs plugin_deinit().
 */
MUST_USE struct error *plugin_init(struct plugin *plugin, const phl_plugin_def *def,
                                   const struct kernel *model, work_fn *unload);
void plugin_deinit(struct plugin *plugin);

/*
 * The part of plugin_init() that allocates nothing. The caller provides the array of kernels, and
 * sets their names afterwards.
 */
void plugin_init_in(struct plugin *plugin, const phl_plugin_def *def, const struct kernel *model,
                    struct kernel *kernels);

/* Stores a copy of an absolute path, for listings. Without memory the plugin has no path. */
void plugin_set_path(struct plugin *plugin, const char *path);

/* Finds a kernel by its name without the plugin's. Returns NULL if there is none. */
const struct kernel *plugin_kernel(const struct plugin *plugin, const char *name);

/*
 * Returns the interned copy of a full name of one of the plugin's kernels, which is never freed.
 * Returns "" if the plugin has no such kernel.
 */
const char *plugin_lasting_name(const struct plugin *plugin, const char *name);

/* How many plugins are loaded in this process. */
size_t plugin_count(void);
