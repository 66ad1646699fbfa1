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
    promises_abandon(&trusted->plugin.promises, NULL, NULL);
    trusted_free(trusted);
}

int trusted_load(int file, struct plugin **loaded, struct complaint *why)
{
    struct trusted *trusted = calloc(1, sizeof *trusted);
    if (!trusted)
        return complain_of_memory(why);
    const phl_plugin_def *def = &trusted->descriptor.def;
    trusted->image = image_copy(file, why);
    int error =
        trusted->image < 0 ? trusted->image : image_open(trusted->image, &trusted->library, why);
    if (!error)
        error = descriptor_find(trusted->library, &trusted->descriptor, why);
    if (!error)
        error = plugin_init(&trusted->plugin, def, &model, unload, why);
    if (!error)
        error = descriptor_run_init(def, why);
    if (error) {
        trusted_free(trusted);
        return error;
    }
    *loaded = &trusted->plugin;
    return 0;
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
