/*
 * One loaded version of a plugin, trusted or fenced. Registries, kernel handles and clients' jobs
 * hold references to its module, and it unloads after the last.
 */
#pragma once

#include "daemon/runtime/plugin/descriptor.h"
#include "daemon/runtime/plugin/promise.h"

#include <sys/queue.h>

struct plugin {
    struct module module;
    const char *name;
    char *path;      /* of the file that it came from, or NULL */
    uint64_t loaded; /* on CLOCK_REALTIME */
    bool trusted;
    bool is_configured; /* the daemon's settings have loaded it */
    struct kernel *kernels;
    size_t kernel_count;
    GHashTable *by_name; /* of the kernels, if they are many; or NULL */
    size_t name_bytes;   /* that it has added to the names which last for good */
    LIST_ENTRY(plugin) plugin_registry_link;
    struct promises promises; /* if its kernels run in this process */
};

static inline struct plugin *plugin_of(const struct kernel *kernel)
{
    return container_of(kernel->module, struct plugin, module);
}

/*
 * Makes a kernel like `model` for each in a checked descriptor, which must outlast the plugin.
 * Leaves one reference. Also after a failure, it is to be deinitialised if it has `kernels`.
 */
MUST_USE struct error *plugin_init(struct plugin *plugin, const phl_plugin_def *def,
                                   const struct kernel *model, work_fn *unload);
void plugin_deinit(struct plugin *plugin);

/* The part of that which needs no memory. The caller has room for the kernels, and names them. */
void plugin_init_in(struct plugin *plugin, const phl_plugin_def *def, const struct kernel *model,
                    struct kernel *kernels);

/* Notes an absolute path, for listings. Without memory the plugin has none. */
void plugin_set_path(struct plugin *plugin, const char *path);

/* By its name without the plugin's. NULL if there is none. */
const struct kernel *plugin_kernel(const struct plugin *plugin, const char *name);

/* The full name of one of its kernels as that has it, which lasts for good; or else "". */
const char *plugin_lasting_name(const struct plugin *plugin, const char *name);

/* How many are loaded. */
size_t plugin_count(void);
