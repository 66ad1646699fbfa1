#include "daemon/trusted/trusted.h"

#include "daemon/base/offload.h"
#include "daemon/runtime/plugin/api.h"
#include "daemon/runtime/plugin/image.h"
#include "daemon/runtime/thread/context.h"
#include "daemon/trusted/mapping.h"
#include "daemon/trusted/std.h"

#include <stdio.h>
#include <stdlib.h>

struct trusted {
    struct plugin plugin;
    struct descriptor descriptor;
    struct mapping *mapping;
    bool has_started;
};

static void trusted_free(struct trusted *trusted)
{
    if (trusted->mapping)
        mapping_close(trusted->mapping, trusted->has_started && !trusted->descriptor.def.fini);
    if (trusted->plugin.kernels)
        plugin_deinit(&trusted->plugin);
    descriptor_deinit(&trusted->descriptor);
    free(trusted);
}

static void unload(struct work *work)
{
    struct trusted *trusted = container_of(work, struct trusted, plugin.module.unload);
    if (offload_to_loader(work))
        return;
    struct context before = context_current();
    context_restore(mapping_context(trusted->mapping));
    if (trusted->descriptor.def.fini)
        trusted->descriptor.def.fini();
    promises_abandon(&trusted->plugin.promises);
    trusted_free(trusted);
    context_restore(&before);
}

static struct error *load(struct trusted *trusted, int file, const char *path)
{
    const phl_plugin_def *def = &trusted->descriptor.def;
    struct kernel model = api_kernel_model;
    struct error *error = NULL;
    trusted->mapping = mapping_open(file, path, &error);
    if (!trusted->mapping)
        return error;
    struct context *context = mapping_context(trusted->mapping);
    model.context = context;
    trusted->has_started = context->id != 0;
    error = descriptor_find(mapping_handle(trusted->mapping), &trusted->descriptor);
    if (!error && (def->flags & PHL_SINGLE_THREADED))
        error = error_new(-EINVAL, "is single-threaded, and so cannot run in the daemon");
    if (!error)
        error = plugin_init(&trusted->plugin, def, &model, unload);
    if (error || trusted->has_started)
        return error;
    error = descriptor_run_init(def);
    *context = context_capture();
    trusted->has_started = !error;
    return error;
}

struct plugin *trusted_load(int file, const char *path, struct error **error)
{
    struct trusted *trusted = calloc(1, sizeof *trusted);
    if (!trusted)
        return error_set(error, image_does_not_fit());
    struct context before = context_current();
    struct error *failure = load(trusted, file, path);
    if (failure)
        trusted_free(trusted);
    context_restore(&before);
    return failure ? error_set(error, failure) : &trusted->plugin;
}

int trusted_file(const struct plugin *plugin)
{
    return mapping_file(container_of(plugin, struct trusted, plugin)->mapping);
}

struct plugin *trusted_std(void)
{
    static struct plugin plugin;
    static struct kernel kernels[STD_KERNELS];
    static char names[STD_KERNELS][32];
    if (plugin.kernels)
        return &plugin;
    plugin_init_in(&plugin, &std_descriptor, &api_kernel_model, kernels);
    for (size_t i = 0; i < STD_KERNELS; i++) {
        (void)snprintf(names[i], sizeof names[i], "%s.%s", plugin.name, kernels[i].def.name);
        kernels[i].name = names[i];
    }
    return &plugin;
}
