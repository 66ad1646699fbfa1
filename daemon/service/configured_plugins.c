#include "daemon/service/configured_plugins.h"

#include "daemon/base/worklist.h"
#include "daemon/runtime/plugin/image.h"
#include "daemon/server/session/account.h"
#include "daemon/server/session/offloading.h"
#include "daemon/server/support/log.h"
#include "daemon/service/manager.h"
#include "daemon/state/restore.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/*
 * One configured plugin. It holds no reference once that is in the registry, where a client may
 * unload or replace it.
 */
struct plugin_entry {
    char *name;
    bool trusted;
    struct stat file;
    uint64_t loaded;             /* tells its version from others of that name */
    struct plugin *unregistered; /* loaded and not yet in the registry, or NULL */
};

static void entry_free(void *item)
{
    struct plugin_entry *entry = item;
    if (entry->unregistered)
        module_unref(&entry->unregistered->module, 1);
    g_free(entry->name);
    g_free(entry);
}

static struct plugin_entry *entry_find(const GPtrArray *current, const char *name)
{
    for (guint i = 0; i < current->len; i++) {
        struct plugin_entry *entry = current->pdata[i];
        if (strcmp(entry->name, name) == 0)
            return entry;
    }
    return NULL;
}

static const struct plugin *find_registered(const struct configured_plugins *configured,
                                            const struct plugin_entry *entry)
{
    const struct plugin *plugin =
        plugin_registry_find(&configured->server->kept_plugins, entry->name);
    return plugin && plugin->loaded == entry->loaded ? plugin : NULL;
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
           a->st_ctim.tv_sec == b->st_ctim.tv_sec && a->st_ctim.tv_nsec == b->st_ctim.tv_nsec;
}

/*
 * Whether the version in the registry is still that of the file. The candidate then stands for it.
 */
static bool reuse_if_unchanged(const struct configured_plugins *configured,
                               struct plugin_entry *candidate, const char *path)
{
    const struct plugin_entry *entry = entry_find(configured->current, candidate->name);
    const struct plugin *plugin = entry ? find_registered(configured, entry) : NULL;
    if (!plugin || g_strcmp0(plugin->path, path) != 0 || entry->trusted != candidate->trusted ||
        !is_same_file(&entry->file, &candidate->file))
        return false;
    candidate->loaded = entry->loaded;
    return true;
}

/* Returns a descriptor, or -1. */
static int open_file(const struct plugin_config *wanted, struct error **error)
{
    int file = wanted->saved ? fcntl(wanted->saved->file, F_DUPFD_CLOEXEC, 0)
                             : open(wanted->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (file < 0)
        error_set(error, error_from_errno(errno, "cannot be opened"));
    return file;
}

/* Puts the file's name before an error in loading it. */
static struct error *prefix_with_file(const struct plugin_config *wanted, struct error *error)
{
    return wanted->saved ? error_prefix(error, "%s ", *wanted->path ? wanted->path : "its file")
                         : error_prefix(error, "%s: %s ", wanted->location, wanted->path);
}

static const struct plugin_config *last_wanted(const struct configured_plugins *configured)
{
    return configured->wanted->pdata[configured->next->len - 1];
}

/* Takes over the error. */
static void fail(struct configured_plugins *configured, struct error *error)
{
    configured->error = prefix_with_file(last_wanted(configured), error);
}

static void accept_plugin(struct configured_plugins *configured, struct plugin *plugin)
{
    struct plugin_entry *candidate = configured->next->pdata[configured->next->len - 1];
    candidate->unregistered = plugin;
    candidate->loaded = plugin->loaded;
    plugin->is_configured = !last_wanted(configured)->saved;
    if (*last_wanted(configured)->path)
        plugin_set_path(plugin, last_wanted(configured)->path);
    if (strcmp(plugin->name, candidate->name) != 0)
        fail(configured, error_new(-EINVAL, "holds the plugin \"%s\", not \"%s\"", plugin->name,
                                   candidate->name));
}

/* Goes on through a timer, so that the loop serves everything else between two plugins. */
static void proceed_soon(struct configured_plugins *configured)
{
    static const struct timeval now;
    if (event_add(configured->proceed, &now) < 0)
        event_active(configured->proceed, EV_TIMEOUT, 0);
}

static void loaded(struct configured_plugins *configured, struct plugin *plugin,
                   struct error *error)
{
    configured->loading = false;
    if (plugin)
        accept_plugin(configured, plugin);
    else
        fail(configured, error);
    proceed_soon(configured);
}

static void fenced_loaded(struct remote_load *load, struct plugin *plugin, struct error *error)
{
    loaded(container_of(load, struct configured_plugins, load), plugin, error);
}

/*
 * A trusted plugin's load. It has its own descriptor and path, since the loader goes on when the
 * change is abandoned.
 */
struct configured_load {
    struct trusted_loading base;
    struct configured_plugins *configured; /* NULL once the change is abandoned */
    char *path;
};

static void trusted_loaded(struct workqueue_item *item)
{
    struct configured_load *load = container_of(item, struct configured_load, base.item);
    struct plugin *plugin = load->base.plugin;
    if (load->configured) {
        load->configured->trusted = NULL;
        loaded(load->configured, plugin, load->base.error);
    } else if (plugin) {
        module_unref(&plugin->module, 1);
        defer_run();
    } else {
        error_unref(load->base.error);
    }
    close(load->base.file);
    g_free(load->path);
    g_free(load);
}

static struct error *load_trusted(struct configured_plugins *configured, int file, const char *path)
{
    int own = fcntl(file, F_DUPFD_CLOEXEC, 0);
    if (own < 0)
        return error_from_errno(errno, "cannot be opened");
    struct configured_load *load = configured->trusted = g_new0(struct configured_load, 1);
    load->configured = configured;
    load->path = g_strdup(path);
    load->base =
        (struct trusted_loading){.item.done = trusted_loaded, .file = own, .path = load->path};
    offloading_load(configured->server, &load->base);
    configured->loading = true;
    return NULL;
}

static struct error *load(struct configured_plugins *configured, const struct plugin_config *wanted,
                          int file)
{
    struct server *server = configured->server;
    manager_notify(MANAGER_STATUS, "Loading the plugin %s", wanted->name);
    manager_extend_timeout(server->options->timeouts.start);
    if (wanted->trusted)
        return load_trusted(configured, file, wanted->path);
    struct account *account = account_get(server, geteuid(), NULL);
    if (!account)
        return image_does_not_fit();
    const struct plugin_source source = {
        .file = file,
        .launcher = -1,
        .path = wanted->path,
        .is_kept = true,
        .logs_output = wanted->saved && wanted->saved->logs_output,
    };
    struct error *error = remote_load(&server->remote, &account->user, &source, &configured->load);
    configured->loading = !error;
    return error;
}

static void load_next(struct configured_plugins *configured)
{
    struct plugin_entry *candidate = g_new0(struct plugin_entry, 1);
    g_ptr_array_add(configured->next, candidate);
    const struct plugin_config *wanted = last_wanted(configured);
    candidate->name = g_strdup(wanted->name);
    candidate->trusted = wanted->trusted;
    struct error *error = NULL;
    int file = open_file(wanted, &error);
    bool is_reused = file >= 0 && fstat(file, &candidate->file) == 0 &&
                     reuse_if_unchanged(configured, candidate, wanted->path);
    if (file >= 0 && !is_reused)
        error = load(configured, wanted, file);
    if (error)
        fail(configured, error);
    if (file >= 0)
        close(file);
}

static void commit(struct configured_plugins *configured)
{
    struct plugin_registry *plugin_registry = &configured->server->kept_plugins;
    for (guint i = 0; i < configured->current->len; i++) {
        const struct plugin_entry *entry = configured->current->pdata[i];
        if (entry_find(configured->next, entry->name) || !find_registered(configured, entry))
            continue;
        plugin_registry_remove(plugin_registry, entry->name);
        log_about(LOG_INFO, &(struct log_subject){.plugin = entry->name}, "unloaded the plugin %s",
                  entry->name);
    }
    for (guint i = 0; i < configured->next->len; i++) {
        struct plugin_entry *candidate = configured->next->pdata[i];
        const struct plugin_config *wanted = configured->wanted->pdata[i];
        if (!candidate->unregistered)
            continue;
        plugin_registry_put(plugin_registry, g_steal_pointer(&candidate->unregistered));
        log_about(LOG_INFO, &(struct log_subject){.plugin = wanted->name},
                  "loaded the %s plugin %s from %s", wanted->trusted ? "trusted" : "fenced",
                  wanted->name, wanted->path);
    }
    GPtrArray *former = configured->current;
    configured->current = configured->next;
    configured->next = former;
}

static void finish(struct configured_plugins *configured)
{
    struct error *error = g_steal_pointer(&configured->error);
    if (!error)
        commit(configured);
    g_ptr_array_set_size(configured->next, 0);
    defer_run();
    executor_let_run(configured->server->executor);
    configured->changed(configured, error);
}

static void proceed(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct configured_plugins *configured = context;
    if (configured->error || configured->next->len == configured->wanted->len) {
        finish(configured);
        return;
    }
    load_next(configured);
    if (!configured->loading)
        proceed_soon(configured);
}

bool configured_plugins_init(struct configured_plugins *configured, struct server *server,
                             void (*changed)(struct configured_plugins *configured,
                                             struct error *error))
{
    *configured = (struct configured_plugins){
        .server = server,
        .changed = changed,
        .load.finished = fenced_loaded,
        .proceed = event_new(server->loop, -1, 0, proceed, configured),
    };
    if (!configured->proceed)
        return false;
    configured->current = g_ptr_array_new_with_free_func(entry_free);
    configured->next = g_ptr_array_new_with_free_func(entry_free);
    return true;
}

void configured_plugins_deinit(struct configured_plugins *configured)
{
    if (!configured->proceed)
        return;
    if (configured->trusted)
        configured->trusted->configured = NULL;
    else if (configured->loading)
        remote_load_abandon(&configured->load);
    event_free(configured->proceed);
    g_ptr_array_unref(configured->current);
    g_ptr_array_unref(configured->next);
    defer_run();
    error_unref(configured->error);
    *configured = (struct configured_plugins){0};
}

void configured_plugins_change(struct configured_plugins *configured, const GPtrArray *wanted)
{
    assert(configured->next->len == 0 && !configured->loading);
    configured->wanted = wanted;
    proceed_soon(configured);
}

struct error *configured_plugins_check(const GPtrArray *wanted)
{
    for (guint i = 0; i < wanted->len; i++) {
        struct error *error = NULL;
        int file = open_file(wanted->pdata[i], &error);
        if (file >= 0) {
            error = image_check(file);
            close(file);
        }
        if (error)
            return prefix_with_file(wanted->pdata[i], error);
    }
    return NULL;
}
