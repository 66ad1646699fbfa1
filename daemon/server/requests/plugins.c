/* Requests about plugins and kernels. */
#include "daemon/runtime/plugin/image.h"
#include "daemon/server/requests/route.h"
#include "daemon/server/session/offloading.h"
#include "daemon/trusted/trusted.h"

#include <phalanstery/client.h>

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    PATH_SHOWN = 512
};

/* A request to load, which for a fenced plugin outlasts its call. */
struct loading {
    struct deferred_reply deferred;
    struct remote_load load;
    struct session *session;
    uint64_t serial;
    bool keep;
    char path[PATH_SHOWN]; /* for messages */
    char origin[PATH_MAX]; /* absolute, or empty */
};

static void register_plugin(const struct loading *loading, struct plugin *plugin)
{
    struct session *session = loading->session;
    if (*loading->origin)
        plugin_set_path(plugin, loading->origin);
    if (loading->keep)
        plugin_registry_remove(&session->plugins, plugin->name);
    plugin_registry_put(loading->keep ? &session->server->kept_plugins : &session->plugins, plugin);
}

static void fenced_loaded(struct remote_load *load, struct plugin *plugin, struct error *error)
{
    struct loading *loading = container_of(load, struct loading, load);
    if (plugin)
        register_plugin(loading, plugin);
    error = error_prefix(error, "%s ", loading->path);
    defer_run();
    call_answer_late(loading->session, loading->serial, error);
    error_unref(error);
    session_resume(loading->session);
    free(loading);
}

static void abandon_loading(struct deferred_reply *deferred)
{
    struct loading *loading = container_of(deferred, struct loading, deferred);
    remote_load_abandon(&loading->load);
    free(loading);
}

static struct error *load_fenced(struct call *call, const struct loading *initial)
{
    struct session *session = call->session;
    const Phlwire__PluginLoad *load = call->request->plugin_load;
    const struct plugin_source source = {
        .file = load->has_launcher ? -1 : call->own_fd,
        .launcher = load->has_launcher ? call->own_fd : -1,
        .path = initial->origin,
        .is_kept = initial->keep,
        .logs_output = load->flags & PHL_LOG_OUTPUT,
    };
    struct loading *loading = malloc(sizeof *loading);
    if (!loading)
        return image_does_not_fit();
    *loading = *initial;
    struct error *error =
        remote_load(&session->server->remote, session->owner.user, &source, &loading->load);
    if (error) {
        free(loading);
        return error;
    }
    session_pause(session, &loading->deferred);
    call->answered_later = true;
    return NULL;
}

/* It lives in the call's arena. */
struct trusted_request {
    struct trusted_loading base;
    struct loading loading;
    struct call *call;
    struct account *account;
};

static void trusted_loaded(struct workqueue_item *item)
{
    struct trusted_request *request = container_of(item, struct trusted_request, base.item);
    struct trusted_loading *base = &request->base;
    struct call *call = request->call;
    uint64_t unloads = request->account->server->unloads;
    if (base->error) {
        error_replace(&call->error, error_prefix(base->error, "%s ", request->loading.path));
        closer_put(&request->account->closer, call->own_fd);
        call->own_fd = -1;
    } else if (call->session) {
        register_plugin(&request->loading, base->plugin);
    } else {
        module_unref(&base->plugin->module, 1);
    }
    defer_run();
    if (call->session && request->account->server->unloads != unloads)
        call_await_unloads(call);
    call_complete_one(call);
}

static struct error *load_trusted(struct call *call, const struct loading *loading)
{
    struct trusted_request *request = call_alloc(call, sizeof *request);
    if (!request)
        return image_does_not_fit();
    *request = (struct trusted_request){
        .base = {.item.done = trusted_loaded,
                 .file = call->own_fd,
                 .path = request->loading.origin},
        .loading = *loading,
        .call = call,
        .account = call->session->account,
    };
    call->pending++;
    offloading_load(call->session->server, &request->base);
    return NULL;
}

/*
 * Finds the file's absolute path. It prefers the one that the client has sent, since a link in that
 * may later lead elsewhere.
 */
static void find_origin(char origin[PATH_MAX], ProtobufCBinaryData path, int file)
{
    char link[sizeof "/proc/self/fd/2147483647"];
    (void)snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    if (path.len > 0 && path.len < PATH_MAX && path.data[0] == '/')
        memcpy(origin, path.data, path.len);
    else
        (void)!readlink(link, origin, PATH_MAX - 1);
}

/* Checks the socket of a launcher, through which the daemon will send the user's store. */
static bool is_socket_of(int fd, uid_t uid)
{
    int domain = 0;
    int type = 0;
    struct ucred peer;
    return getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &domain, &(socklen_t){sizeof domain}) == 0 &&
           getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type}) == 0 &&
           getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
           domain == AF_UNIX && type == SOCK_STREAM && peer.uid == uid;
}

/*
 * Denies kernels to a client that came during the drain. So it cannot keep the drain going, and it
 * learns of the stop before it submits.
 */
static struct error *check_not_draining(struct call *call)
{
    return call->session->came_during_drain
               ? error_new(-ESHUTDOWN, "the daemon is stopping, and takes no new work")
               : NULL;
}

static struct error *check_load(struct call *call, const Phlwire__PluginLoad *load)
{
    struct error *error = check_not_draining(call);
    if (error)
        return error;
    const char *action = load->flags & PHL_TRUSTED ? "trust a plugin"
                         : load->flags & PHL_KEEP  ? "keep a plugin for all"
                         : !load->has_launcher ? "load a plugin without libphalanstery's launcher"
                                               : NULL;
    error = action ? call_needs_privilege(call, action) : NULL;
    if (error)
        return error;
    if (call->own_fd == -EMFILE)
        return error_new(-EMFILE, "the daemon is out of descriptors");
    if (call->own_fd < 0)
        return error_new(-EBADF, "the descriptor of the plugin's file did not arrive");
    if (load->flags & ~(uint32_t)(PHL_TRUSTED | PHL_KEEP | PHL_LOG_OUTPUT))
        return error_new(-EINVAL, "the plugin flags %#x are unknown", load->flags);
    if ((load->flags & PHL_TRUSTED) && (load->flags & PHL_LOG_OUTPUT))
        return error_new(-EINVAL, "a trusted plugin's output is the daemon's");
    if (load->has_launcher && (load->flags & (PHL_TRUSTED | PHL_KEEP)))
        return error_new(-EINVAL,
                         "a plugin that runs as part of a program is neither trusted nor kept");
    if (load->has_launcher && !is_socket_of(call->own_fd, call->session->owner.user->uid))
        return error_new(-EPERM, "the launcher is not a process of the user who connected");
    return NULL;
}

static struct error *load_own_fd(struct call *call)
{
    struct session *session = call->session;
    const Phlwire__PluginLoad *load = call->request->plugin_load;
    struct error *error = check_load(call, load);
    if (error)
        return error;

    struct loading loading = {
        .deferred.abandon = abandon_loading,
        .load = {fenced_loaded, load->has_launcher ? &session->owner : NULL, NULL},
        .session = session,
        .serial = call->request->serial,
        .keep = load->flags & PHL_KEEP,
        .path = "the file",
    };
    if (load->path.len > 0)
        (void)snprintf(loading.path, sizeof loading.path, "%.*s",
                       (int)(load->path.len < PATH_SHOWN ? load->path.len : PATH_SHOWN),
                       (const char *)load->path.data);
    find_origin(loading.origin, load->path, call->own_fd);
    error = (load->flags & PHL_TRUSTED ? load_trusted : load_fenced)(call, &loading);
    return error_prefix(error, "%s ", loading.path);
}

/*
 * A file that has loaded can be closed at once. Any other descriptor could be anything, so closing
 * it may hang, and it goes to the closer.
 */
static struct error *serve_plugin_load(struct call *call)
{
    call->own_fd = frame_take_fd(&call->session->reader);
    struct error *error = load_own_fd(call);
    if ((error || call->request->plugin_load->has_launcher) && call->own_fd >= 0) {
        session_discard_fd(call->session, call->own_fd);
        call->own_fd = -1;
    }
    return error;
}

static struct error *serve_plugin_unload(struct call *call)
{
    struct session *session = call->session;
    char name[PHL_NAME_MAX + 1];
    struct error *error = call_name(call->request->plugin_unload->name, "plugin's name", name);
    if (error || plugin_registry_remove(&session->plugins, name))
        return error;
    if (plugin_registry_find(&session->server->kept_plugins, name)) {
        error = call_needs_privilege(call, "unload a plugin that is kept for all");
        if (!error)
            plugin_registry_remove(&session->server->kept_plugins, name);
        return error;
    }
    if (strcmp(name, trusted_std()->name) == 0)
        return error_new(-EINVAL, "the plugin \"%s\" is built in, and stays", name);
    return error_new(-ENOENT, "no plugin named \"%s\" is loaded", name);
}

static struct error *serve_kernel_find(struct call *call)
{
    struct session *session = call->session;
    const Phlwire__Named *find = call->request->kernel_find;
    char name[PHL_NAME_MAX + 1];
    struct error *error = check_not_draining(call);
    if (!error)
        error = call_name(find->name, "kernel's name", name);
    if (!error)
        error = handles_reserve(call->handles, find->handle);
    if (error)
        return error;

    char *dot = strchr(name, '.');
    if (!dot)
        return error_new(-ENOENT, "unknown kernel \"%s\": a name is PLUGIN.KERNEL", name);
    *dot = '\0';
    struct plugin *plugin = session_find_plugin(session, name);
    const struct kernel *kernel = plugin ? plugin_kernel(plugin, dot + 1) : NULL;
    if (!kernel || (kernel->def.flags & PHL_CHILD_ONLY))
        return error_new(-ENOENT, "unknown kernel \"%s.%s\": %s", name, dot + 1,
                         plugin ? "the plugin has none of that name"
                                : "no plugin of that name is loaded");
    module_ref(kernel->module);
    handles_put_kernel(call->handles, find->handle, kernel);
    return NULL;
}

const struct route plugin_routes[] = {
    ROUTE(PLUGIN_LOAD, serve_plugin_load, 0),
    ROUTE(PLUGIN_UNLOAD, serve_plugin_unload, ROUTE_UNLOADS),
    ROUTE(KERNEL_FIND, serve_kernel_find, ROUTE_LOCKED),
    {0},
};
