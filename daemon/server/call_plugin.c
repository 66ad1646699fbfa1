/* Requests about plugins and kernels. */
#include "daemon/server/call.h"
#include "daemon/server/server.h"

#include <phalanstery/client.h>

enum {
    PATH_SHOWN = 512
};

static int check_privilege(struct call *call)
{
    if (call_is_privileged(call))
        return 0;
    return call_fail(call, -EPERM, "only root and the daemon's own user may load or unload code");
}

int call_plugin_load(struct call *call)
{
    struct session *session = call->session;
    const Phlwire__PluginLoad *load = call->request->plugin_load;
    call->own_fd = frame_take_fd(&session->reader);
    if (check_privilege(call) < 0)
        return -EPERM;
    if (call->own_fd == -EMFILE)
        return call_fail(call, -EMFILE, "the daemon is out of descriptors");
    if (call->own_fd < 0)
        return call_fail(call, -EBADF, "the descriptor of the plugin's file did not arrive");
    if (load->flags & ~(uint32_t)(PHL_TRUSTED | PHL_KEEP))
        return call_fail(call, -EINVAL, "the plugin flags %#x are unknown", load->flags);
    if (!(load->flags & PHL_TRUSTED))
        return call_fail(call, -ENOTSUP,
                         "this daemon cannot fence plugins: load with PHL_TRUSTED to run the code "
                         "inside the daemon");

    struct plugin *plugin = NULL;
    char why[LIMIT_MESSAGE - PATH_SHOWN];
    int error = plugin_load(call->own_fd, &plugin, why, sizeof why);
    if (error && load->path.len == 0)
        return call_fail(call, error, "the file %s", why);
    if (error)
        return call_fail(call, error, "%.*s %s",
                         (int)(load->path.len < PATH_SHOWN ? load->path.len : PATH_SHOWN - 1),
                         (const char *)load->path.data, why);
    if (load->flags & PHL_KEEP)
        shelf_remove(&session->plugins, plugin->name);
    shelf_put(load->flags & PHL_KEEP ? &session->server->kept_plugins : &session->plugins, plugin);
    return 0;
}

int call_plugin_unload(struct call *call)
{
    struct session *session = call->session;
    char name[PHL_NAME_MAX + 1];
    int error = call_name(call, call->request->plugin_unload->name, "plugin's name", name);
    if (!error)
        error = check_privilege(call);
    if (error || shelf_remove(&session->plugins, name) ||
        shelf_remove(&session->server->kept_plugins, name))
        return error;
    return call_fail(call, -ENOENT, "no plugin named \"%s\" is loaded", name);
}

int call_kernel_find(struct call *call)
{
    struct session *session = call->session;
    const Phlwire__Named *find = call->request->kernel_find;
    char name[PHL_NAME_MAX + 1];
    int error = call_name(call, find->name, "kernel's name", name);
    if (!error)
        error = call_check(call, handles_reserve(call->handles, find->handle));
    if (error)
        return error;

    char *dot = strchr(name, '.');
    if (!dot)
        return call_fail(call, -ENOENT, "unknown kernel \"%s\": a name is PLUGIN.KERNEL", name);
    *dot = '\0';
    struct plugin *plugin = shelf_find(&session->plugins, name);
    if (!plugin)
        plugin = shelf_find(&session->server->kept_plugins, name);
    const struct kernel *kernel = plugin ? plugin_kernel(plugin, dot + 1) : NULL;
    if (!kernel)
        return call_fail(call, -ENOENT, "unknown kernel \"%s.%s\": %s", name, dot + 1,
                         plugin ? "the plugin has none of that name"
                                : "no plugin of that name is loaded");
    module_ref(kernel->module);
    handles_put_kernel(call->handles, find->handle, kernel);
    return 0;
}
