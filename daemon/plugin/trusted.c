#include "daemon/plugin/trusted.h"

#include "daemon/kernels/std.h"
#include "daemon/plugin/api.h"
#include "daemon/plugin/image.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct trusted {
    struct plugin plugin;
    struct descriptor descriptor;
    void *library;
    int image;
};

static const struct kernel model = {.cleanup = api_cleanup, .api = &api_table};

static void trusted_free(struct trusted *trusted)
{
    if (trusted->library)
        image_close(trusted->library);
    if (trusted->image >= 0)
        close(trusted->image);
    if (trusted->plugin.kernels)
        plugin_deinit(&trusted->plugin);
    descriptor_deinit(&trusted->descriptor);
    free(trusted);
}

static void unload(struct work *work)
{
    struct trusted *trusted = container_of(work, struct trusted, plugin.module.unload);
    if (trusted->descriptor.def.fini)
        trusted->descriptor.def.fini();
    promises_abandon(&trusted->plugin.promises);
    trusted_free(trusted);
}

int trusted_open(int image, struct plugin **opened, const phl_plugin_def **def,
                 struct complaint *why)
{
    struct trusted *trusted = calloc(1, sizeof *trusted);
    if (!trusted) {
        close(image);
        return complain_of_memory(why);
    }
    *def = &trusted->descriptor.def;
    trusted->image = image;
    int error = image_open(image, &trusted->library, why);
    if (!error)
        error = descriptor_find(trusted->library, &trusted->descriptor, why);
    if (!error)
        error = plugin_init(&trusted->plugin, *def, &model, unload, why);
    if (error)
        trusted_free(trusted);
    else
        *opened = &trusted->plugin;
    return error;
}

int trusted_load(int file, struct plugin **loaded, struct complaint *why)
{
    const phl_plugin_def *def;
    struct plugin *plugin;
    int image = image_copy(file, why);
    int error = image < 0 ? image : trusted_open(image, &plugin, &def, why);
    if (error)
        return error;
    error = descriptor_run_init(def, why);
    if (error)
        trusted_free(container_of(plugin, struct trusted, plugin));
    else
        *loaded = plugin;
    return error;
}

struct plugin *trusted_std(void)
{
    static struct plugin plugin;
    static struct kernel kernels[STD_KERNELS];
    static char names[STD_KERNELS][32];
    if (plugin.kernels)
        return &plugin;
    plugin_init_in(&plugin, &std_descriptor, &model, kernels);
    for (size_t i = 0; i < STD_KERNELS; i++) {
        (void)snprintf(names[i], sizeof names[i], "%s.%s", plugin.name, kernels[i].def.name);
        kernels[i].name = names[i];
    }
    return &plugin;
}
