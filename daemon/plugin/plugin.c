/* Reading a plugin's descriptor, and the life of the plugin from init to fini. */
#include "daemon/plugin/plugin.h"

#include "daemon/core/limits.h"
#include "daemon/plugin/api.h"
#include "daemon/plugin/image.h"
#include "daemon/plugin/promise.h"

#include <dlfcn.h>
#include <errno.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char name_characters[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
                                      "0123456789_-";

static atomic_size_t loaded_plugins;

struct complaint {
    char *text;
    size_t size;
};

__attribute__((format(printf, 3, 4))) static int complain(struct complaint *why, int code,
                                                          const char *format, ...)
{
    va_list values;
    va_start(values, format);
    (void)vsnprintf(why->text, why->size, format, values);
    va_end(values);
    return code;
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(left, right);
}

/* Errors and the history name a kernel after its plugin has gone, so names are kept for good. */
static const char *lasting_name(const char *plugin, const char *kernel)
{
    static void *names;
    char *name;
    if (asprintf(&name, "%s.%s", plugin, kernel) < 0)
        return NULL;
    char **entry = tsearch(name, &names, compare_names);
    if (!entry || *entry != name)
        free(name);
    return entry ? *entry : NULL;
}

static bool is_plugin_name(const char *name)
{
    size_t length = name ? strlen(name) : 0;
    return length > 0 && length == strspn(name, name_characters) && strcmp(name, "builtin") != 0;
}

static bool is_valid_field(const phl_field *field, size_t args_size)
{
    size_t size = field->size;
    if (!field->name || size == 0 || size > args_size || field->offset > args_size - size)
        return false;
    switch (field->type) {
    case PHL_INT:
    case PHL_UINT:
        return size <= sizeof(uint64_t) && (size & (size - 1)) == 0;
    case PHL_FLOAT:
        return size == sizeof(float) || size == sizeof(double);
    case PHL_BOOL:
        return size == 1;
    default:
        return field->type == PHL_TEXT;
    }
}

static int check_kernel(const struct plugin *plugin, const phl_kernel_def *def,
                        struct complaint *why)
{
    if (!def->name || !*def->name || !def->step)
        return complain(why, -EINVAL, "has a kernel without a name or a function");
    if (strlen(plugin->name) + 1 + strlen(def->name) > PHL_NAME_MAX)
        return complain(why, -ENAMETOOLONG, "has a kernel whose full name is over %d bytes",
                        PHL_NAME_MAX);
    if (plugin_kernel(plugin, def->name))
        return complain(why, -EINVAL, "has two kernels named %s", def->name);
    if (def->state_size > LIMIT_STATE)
        return complain(why, -E2BIG, "gives %s a state of %zu bytes, and the limit is %d",
                        def->name, def->state_size, LIMIT_STATE);
    for (size_t i = 0; def->fields && i < def->field_count; i++)
        if (!is_valid_field(&def->fields[i], def->args_size))
            return complain(why, -EINVAL, "gives field %zu of %s a type that does not fit it", i,
                            def->name);
    for (size_t i = 0; def->operands && i < def->operand_count; i++) {
        const phl_operand *operand = &def->operands[i];
        if (!operand->name || operand->right < PHL_READ || operand->right > PHL_OVERWRITE)
            return complain(why, -EINVAL, "gives operand %zu of %s no name or no right", i,
                            def->name);
    }
    return 0;
}

static int check_descriptor(const phl_plugin_def *def, struct complaint *why)
{
    if (!def)
        return complain(why, -ENOEXEC, "is not a plugin: it has no PHL_PLUGIN descriptor");
    if (def->abi != PHL_PLUGIN_ABI)
        return complain(why, -EPROTO, "was built for plugin ABI version %u, and this daemon has %d",
                        def->abi, PHL_PLUGIN_ABI);
    if (def->size != sizeof *def || def->kernel_size != sizeof(phl_kernel_def) ||
        def->api_size > sizeof(struct phl_api))
        return complain(why, -EPROTO, "was built for a later revision of the plugin ABI");
    if (!is_plugin_name(def->name))
        return complain(why, -EINVAL,
                        "needs a name of letters, digits, '_' and '-' other than \"builtin\"");
    return 0;
}

static int adopt(struct plugin *plugin, const phl_plugin_def *def, struct complaint *why)
{
    int error = check_descriptor(def, why);
    if (error)
        return error;
    plugin->name = def->name;
    plugin->kernels = calloc(def->kernel_count + 1, sizeof *plugin->kernels);
    if (!plugin->kernels)
        return complain(why, -ENOMEM, "does not fit in the daemon's memory");
    plugin->kernel_count = 0;
    for (size_t i = 0; i < def->kernel_count; i++) {
        const phl_kernel_def *kernel = &def->kernels[i];
        error = check_kernel(plugin, kernel, why);
        if (error)
            return error;
        plugin->kernels[plugin->kernel_count++] = (struct kernel){
            .name = lasting_name(def->name, kernel->name),
            .module = &plugin->module,
            .step = api_step,
            .cleanup = kernel->cleanup ? api_cleanup : NULL,
            .api = &api_table,
            .self = {i + 1},
            .def = *kernel,
        };
        if (!plugin->kernels[i].name)
            return complain(why, -ENOMEM, "does not fit in the daemon's memory");
    }
    error = def->init ? def->init() : 0;
    if (error) {
        error = error < 0 ? error : -error;
        const char *text = strerrordesc_np(-error);
        return complain(why, error, "failed in its init hook: %s", text ? text : "unknown error");
    }
    plugin->fini = def->fini;
    return 0;
}

static void unload(struct work *work)
{
    struct plugin *plugin = container_of(work, struct plugin, module.unload);
    if (plugin->fini)
        plugin->fini();
    promises_abandon(plugin);
    dlclose(plugin->library);
    close(plugin->image);
    pthread_mutex_destroy(&plugin->mutex);
    free(plugin->kernels);
    free(plugin);
    atomic_fetch_sub(&loaded_plugins, 1);
}

int plugin_load(int file, struct plugin **loaded, char *why, size_t why_size)
{
    struct complaint complaint = {.size = why_size};
    complaint.text = why;
    struct plugin *plugin = malloc(sizeof *plugin);
    if (!plugin)
        return complain(&complaint, -ENOMEM, "does not fit in the daemon's memory");
    *plugin = (struct plugin){
        .module = {.refs = 1, .unload.run = unload},
        .mutex = PTHREAD_MUTEX_INITIALIZER,
    };
    struct refusal refusal = image_open(file, &plugin->image, &plugin->library);
    if (refusal.code) {
        free(plugin);
        return complain(&complaint, refusal.code, "%s: %s",
                        refusal.code == -ENOEXEC ? "is not a plugin that can be loaded"
                                                 : "cannot be loaded",
                        refusal.why);
    }
    atomic_fetch_add(&loaded_plugins, 1);
    int error = adopt(plugin, dlsym(plugin->library, "phl_plugin"), &complaint);
    if (error)
        unload(&plugin->module.unload);
    else
        *loaded = plugin;
    return error;
}

const struct kernel *plugin_kernel(const struct plugin *plugin, const char *name)
{
    for (size_t i = 0; i < plugin->kernel_count; i++)
        if (strcmp(plugin->kernels[i].def.name, name) == 0)
            return &plugin->kernels[i];
    return NULL;
}

size_t plugin_count(void)
{
    return atomic_load(&loaded_plugins);
}
