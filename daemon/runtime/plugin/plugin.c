#include "daemon/runtime/plugin/plugin.h"

#include "daemon/base/clock.h"
#include "daemon/runtime/job/signature.h"
#include "daemon/runtime/plugin/image.h"

#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    FEW_KERNELS = 32
};

static atomic_size_t loaded_plugins;

static int compare_names(const void *left, const void *right)
{
    return strcmp(left, right);
}

/* Errors and the history name a kernel after its plugin has gone, so full names are never freed. */
static const char *intern_name(struct plugin *plugin, const char *kernel)
{
    enum {
        NODE_SIZE = 48
    };
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static void *names;
    char *name;
    if (asprintf(&name, "%s.%s", plugin->name, kernel) < 0)
        return NULL;
    pthread_mutex_lock(&mutex);
    char **entry = tsearch(name, &names, compare_names);
    const char *kept = entry ? *entry : NULL;
    pthread_mutex_unlock(&mutex);
    if (kept && kept == name)
        plugin->name_bytes += NODE_SIZE + strlen(name);
    else
        free(name);
    return kept;
}

void plugin_init_in(struct plugin *plugin, const phl_plugin_def *def, const struct kernel *model,
                    struct kernel *kernels)
{
    for (size_t i = 0; i < def->kernel_count; i++) {
        struct kernel *kernel = &kernels[i];
        *kernel = *model;
        kernel->module = &plugin->module;
        kernel->self.bits = i + 1;
        kernel->def = def->kernels[i];
        if (!kernel->def.cleanup)
            kernel->cleanup = NULL;
        kernel_prepare(kernel);
    }
    *plugin = (struct plugin){
        .module.refs = 1,
        .name = def->name,
        .loaded = clock_ns(CLOCK_REALTIME),
        .trusted = !model->remote,
        .kernels = kernels,
        .kernel_count = def->kernel_count,
        .promises.mutex = PTHREAD_MUTEX_INITIALIZER,
    };
}

struct error *plugin_init(struct plugin *plugin, const phl_plugin_def *def,
                          const struct kernel *model, work_fn *unload)
{
    struct kernel *kernels = calloc(def->kernel_count + 1, sizeof *kernels);
    if (!kernels)
        return image_does_not_fit();
    plugin_init_in(plugin, def, model, kernels);
    plugin->module.unload.run = unload;
    atomic_fetch_add(&loaded_plugins, 1);
    if (def->kernel_count > FEW_KERNELS)
        plugin->by_name = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < def->kernel_count; i++) {
        if (plugin->by_name)
            g_hash_table_insert(plugin->by_name, (char *)def->kernels[i].name, &kernels[i]);
        kernels[i].name = intern_name(plugin, def->kernels[i].name);
        if (!kernels[i].name)
            return image_does_not_fit();
    }
    return NULL;
}

void plugin_deinit(struct plugin *plugin)
{
    pthread_mutex_destroy(&plugin->promises.mutex);
    g_clear_pointer(&plugin->by_name, g_hash_table_unref);
    free(plugin->kernels);
    free(plugin->path);
    atomic_fetch_sub(&loaded_plugins, 1);
}

void plugin_set_path(struct plugin *plugin, const char *path)
{
    free(plugin->path);
    plugin->path = strdup(path);
}

const struct kernel *plugin_kernel(const struct plugin *plugin, const char *name)
{
    if (plugin->by_name)
        return g_hash_table_lookup(plugin->by_name, name);
    for (size_t i = 0; i < plugin->kernel_count; i++)
        if (strcmp(plugin->kernels[i].def.name, name) == 0)
            return &plugin->kernels[i];
    return NULL;
}

const char *plugin_lasting_name(const struct plugin *plugin, const char *name)
{
    const char *dot = strchr(name, '.');
    const struct kernel *kernel = dot ? plugin_kernel(plugin, dot + 1) : NULL;
    return kernel ? kernel->name : "";
}

size_t plugin_count(void)
{
    return atomic_load(&loaded_plugins);
}
