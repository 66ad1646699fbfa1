/* Requests that list what can be found by name: plugins, kernels and values. */
#include "daemon/host/protocol/manifest.h"
#include "daemon/runtime/user/names.h"
#include "daemon/server/inspect/routes.h"
#include "daemon/trusted/trusted.h"

#include <phalanstery/inspect.h>

#include <stdlib.h>

enum {
    VALUES_PER_PAGE = 256,
    FEW_DECLARATIONS = 2048, /* kernels, fields and operands, which the event loop lists itself */
    DECLARATION_BYTES = 8,   /* at least, in a reply */
};

/*
 * A walk over the plugins that the client may see. Each request walks twice: once to count, and
 * once to fill in what it has allocated.
 */
struct plugin_walk {
    struct call *call;
    size_t count;
    void (*visit)(struct plugin_walk *walk, struct plugin *plugin, const struct session *holder);
};

static void walk_registry(struct plugin_walk *walk, const struct plugin_registry *plugin_registry,
                          const struct session *holder)
{
    struct plugin *plugin;
    LIST_FOREACH (plugin, plugin_registry, plugin_registry_link)
        walk->visit(walk, plugin, holder);
}

static size_t walk_plugins(struct plugin_walk walk)
{
    struct server *server = walk.call->session->server;
    struct session *session;
    walk.visit(&walk, trusted_std(), NULL);
    walk_registry(&walk, &server->kept_plugins, NULL);
    LIST_FOREACH (session, &server->sessions, link)
        if (call_may_see(walk.call, session->account->user.uid))
            walk_registry(&walk, &session->plugins, session);
    return walk.count;
}

static void visit_plugin(struct plugin_walk *walk, struct plugin *plugin,
                         const struct session *holder)
{
    Phlwire__PluginInfo **infos = walk->call->reply.plugins;
    Phlwire__PluginInfo *info = infos ? infos[walk->count] : NULL;
    walk->count++;
    if (!info)
        return;
    info->name = wire_text(plugin->name);
    info->path = wire_text(plugin->path ? plugin->path : "");
    info->loaded_at = plugin->loaded;
    info->kernel_count = plugin->kernel_count;
    info->session = holder ? holder->number : 0;
    info->flags = (plugin->trusted ? PHL_TRUSTED : 0) | (holder ? 0 : PHL_KEEP);
}

static struct error *serve_plugins(struct call *call)
{
    struct plugin_walk walk = {call, 0, visit_plugin};
    call->reply.plugins =
        call_messages(call, walk_plugins(walk), &phlwire__plugin_info__descriptor);
    call->reply.n_plugins = walk_plugins(walk);
    return NULL;
}

static void describe_kernel(struct call *call, const struct kernel *kernel)
{
    Phlwire__KernelInfo *info = call->reply.kernels[call->reply.n_kernels++];
    manifest_describe_kernel(&call->arena, info, &kernel->def);
    info->name = wire_text(kernel->name);
}

/* Counts the kernels, fields and operands of the call's plugins, but stops above `most`. */
static size_t count_declarations(const struct call *call, size_t most)
{
    size_t count = 0;
    for (size_t p = 0; p < call->plugin_count; p++) {
        const struct plugin *plugin = call->plugins[p];
        for (size_t i = 0; i < plugin->kernel_count && count <= most; i++)
            count += 1 + plugin->kernels[i].def.field_count + plugin->kernels[i].def.operand_count;
    }
    return count;
}

static struct error *describe_kernels(struct call *call)
{
    size_t most = FRAME_MAX / DECLARATION_BYTES;
    if (count_declarations(call, most) > most)
        return error_new(-E2BIG, "the plugins declare more than one reply can hold");
    size_t count = 0;
    for (size_t p = 0; p < call->plugin_count; p++)
        count += call->plugins[p]->kernel_count;
    call->reply.kernels = call_messages(call, count, &phlwire__kernel_info__descriptor);
    for (size_t p = 0; call->reply.kernels && p < call->plugin_count; p++)
        for (size_t i = 0; i < call->plugins[p]->kernel_count; i++)
            if (!(call->plugins[p]->kernels[i].def.flags & PHL_CHILD_ONLY))
                describe_kernel(call, &call->plugins[p]->kernels[i]);
    return NULL;
}

static void visit_usable(struct plugin_walk *walk, struct plugin *plugin,
                         const struct session *holder)
{
    struct call *call = walk->call;
    if (holder ? holder != call->session
               : session_find_plugin(call->session, plugin->name) != plugin)
        return;
    walk->count++;
    if (call->plugins) {
        module_ref(&plugin->module);
        call->plugins[call->plugin_count++] = plugin;
    }
}

static struct error *serve_kernels(struct call *call)
{
    struct plugin_walk walk = {call, 0, visit_usable};
    call->plugins = calloc(walk_plugins(walk) + 1, sizeof(struct plugin *));
    if (!call->plugins)
        return error_no_memory();
    walk_plugins(walk);
    if (!account_is_large(call->session->account) &&
        count_declarations(call, FEW_DECLARATIONS) <= FEW_DECLARATIONS)
        return describe_kernels(call);
    call->on_thread = describe_kernels;
    return NULL;
}

/*
 * Adds the named value to the reply, which has room. Returns its number of parts, or -1 if no value
 * has that name.
 */
static ssize_t describe_value(struct call *call, const char *name, bool with_parts)
{
    Phlwire__ValueInfo *info = call->reply.values[call->reply.n_values];
    struct value *value = names_find(call->session->owner.user, name, &info->version);
    if (!value)
        return -1;
    call->reply.n_values++;
    info->name = call_copy(call, wire_text(name));
    info->type = call_copy(call, wire_text(value->type ? value->type : ""));
    info->part_count = value->kind == VALUE_PLAIN && value->partition ? value->partition->count : 0;
    if (with_parts && info->part_count > 0)
        info->part_queues = call_alloc(call, info->part_count * sizeof *info->part_queues);

    struct value_snapshot snapshot = value_snapshot(value, info->part_queues);
    for (; info->part_queues && info->n_part_queues < info->part_count; info->n_part_queues++)
        info->part_queues[info->n_part_queues] =
            stamp_queue(info->part_queues[info->n_part_queues]);
    unsigned node = value->base->node;
    info->node =
        node ? (int32_t)call->session->server->worker_threads.topology.node_numbers[node - 1] : -1;
    info->size = snapshot.size;
    info->queue = stamp_queue(snapshot.stamp);
    info->epoch = stamp_epoch(snapshot.stamp);
    info->flags =
        (snapshot.constructed ? PHL_VALUE_CONSTRUCTED : 0) | (snapshot.busy ? PHL_VALUE_BUSY : 0);
    if (snapshot.error)
        info->error = message_arena_copy_error(&call->arena, snapshot.error);
    error_unref(snapshot.error);
    return (ssize_t)info->part_count;
}

static struct error *serve_value_info(struct call *call)
{
    char name[PHL_NAME_MAX + 1];
    struct error *error = call_name(call->request->value_info->name, "value's name", name);
    if (error)
        return error;
    call->reply.values = call_messages(call, 1, &phlwire__value_info__descriptor);
    if (call->reply.values && describe_value(call, name, true) < 0)
        return error_new(-ENOENT, "there is no value named \"%s\"", name);
    return NULL;
}

static struct error *serve_values_list(struct call *call)
{
    char after[PHL_NAME_MAX + 1];
    struct error *error = call_text(call->request->values_list->name, "value's name", after);
    if (error)
        return error;
    call->reply.values = call_messages(call, VALUES_PER_PAGE, &phlwire__value_info__descriptor);
    const char *name = after;
    for (size_t i = 0, parts = 0; call->reply.values && i < VALUES_PER_PAGE && parts < LIMIT_PARTS;
         i++) {
        name = names_next(call->session->owner.user, name);
        if (!name)
            return NULL;
        ssize_t count = describe_value(call, name, false);
        parts += count > 0 ? (size_t)count : 0;
    }
    call->reply.data = call_copy(call, wire_text(name));
    return NULL;
}

const struct route catalog_routes[] = {
    ROUTE(PLUGINS, serve_plugins, 0),
    ROUTE(KERNELS, serve_kernels, 0),
    ROUTE(VALUE_INFO, serve_value_info, ROUTE_LOCKED | ROUTE_ANY_THREAD),
    ROUTE(VALUES_LIST, serve_values_list, ROUTE_LOCKED | ROUTE_ANY_THREAD),
    {0},
};
