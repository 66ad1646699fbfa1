#include "daemon/service/roster.h"

#include "daemon/base/worklist.h"
#include "daemon/runtime/plugin/image.h"
#include "daemon/server/log.h"
#include "daemon/server/offloading.h"
#include "daemon/service/manager.h"
#include "daemon/state/restore.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* It has no reference to a plugin on the registry, which a client may unload or replace. */
struct member {
    char *name;
    bool trusted;
    struct stat file;
    uint64_t loaded;      /* tells its version from others of that name */
    struct plugin *fresh; /* loaded and not yet on the registry, or NULL */
};

static void member_free(void *item)
{
    struct member *member = item;
    if (member->fresh)
        module_unref(&member->fresh->module, 1);
    g_free(member->name);
    g_free(member);
}

static struct member *member_find(const GPtrArray *members, const char *name)
{
    for (guint i = 0; i < members->len; i++) {
        struct member *member = members->pdata[i];
        if (strcmp(member->name, name) == 0)
            return member;
    }
    return NULL;
}

static const struct plugin *on_shelf(const struct roster *roster, const struct member *member)
{
    const struct plugin *plugin = plugin_registry_find(&roster->server->kept_plugins, member->name);
    return plugin && plugin->loaded == member->loaded ? plugin : NULL;
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
           a->st_ctim.tv_sec == b->st_ctim.tv_sec && a->st_ctim.tv_nsec == b->st_ctim.tv_nsec;
}

/* If the version on the registry will do, the recruit stands for that one. */
static bool stays_on(const struct roster *roster, struct member *recruit, const char *path)
{
    const struct member *member = member_find(roster->members, recruit->name);
    const struct plugin *plugin = member ? on_shelf(roster, member) : NULL;
    if (!plugin || g_strcmp0(plugin->path, path) != 0 || member->trusted != recruit->trusted ||
        !is_same_file(&member->file, &recruit->file))
        return false;
    recruit->loaded = member->loaded;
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
static struct error *blame(const struct plugin_config *wanted, struct error *error)
{
    return wanted->saved ? error_prefix(error, "%s ", *wanted->path ? wanted->path : "its file")
                         : error_prefix(error, "%s: %s ", wanted->place, wanted->path);
}

static const struct plugin_config *last_wanted(const struct roster *roster)
{
    return roster->wanted->pdata[roster->recruits->len - 1];
}

/* Takes over the error. */
static void fail(struct roster *roster, struct error *error)
{
    roster->error = blame(last_wanted(roster), error);
}

static void enlist(struct roster *roster, struct plugin *plugin)
{
    struct member *recruit = roster->recruits->pdata[roster->recruits->len - 1];
    recruit->fresh = plugin;
    recruit->loaded = plugin->loaded;
    plugin->is_configured = !last_wanted(roster)->saved;
    if (*last_wanted(roster)->path)
        plugin_set_path(plugin, last_wanted(roster)->path);
    if (strcmp(plugin->name, recruit->name) != 0)
        fail(roster, error_new(-EINVAL, "holds the plugin \"%s\", not \"%s\"", plugin->name,
                               recruit->name));
}

/* Through a timer, so that the loop serves everything else between two plugins. */
static void proceed_soon(struct roster *roster)
{
    static const struct timeval now;
    if (event_add(roster->proceed, &now) < 0)
        event_active(roster->proceed, EV_TIMEOUT, 0);
}

static void loaded(struct roster *roster, struct plugin *plugin, struct error *error)
{
    roster->loading = false;
    if (plugin)
        enlist(roster, plugin);
    else
        fail(roster, error);
    proceed_soon(roster);
}

static void fenced_loaded(struct remote_load *load, struct plugin *plugin, struct error *error)
{
    loaded(container_of(load, struct roster, load), plugin, error);
}

/* It has its own descriptor and path, since the loader goes on when the change is abandoned. */
struct configured_load {
    struct trusted_loading base;
    struct roster *roster; /* NULL after that */
    char *path;
};

static void trusted_loaded(struct workqueue_item *item)
{
    struct configured_load *load = container_of(item, struct configured_load, base.item);
    struct plugin *plugin = load->base.plugin;
    if (load->roster) {
        load->roster->trusted = NULL;
        loaded(load->roster, plugin, load->base.error);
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

static struct error *load_trusted(struct roster *roster, int file, const char *path)
{
    int own = fcntl(file, F_DUPFD_CLOEXEC, 0);
    if (own < 0)
        return error_from_errno(errno, "cannot be opened");
    struct configured_load *load = roster->trusted = g_new0(struct configured_load, 1);
    load->roster = roster;
    load->path = g_strdup(path);
    load->base =
        (struct trusted_loading){.item.done = trusted_loaded, .file = own, .path = load->path};
    offloading_load(roster->server, &load->base);
    roster->loading = true;
    return NULL;
}

static struct error *load(struct roster *roster, const struct plugin_config *wanted, int file)
{
    struct server *server = roster->server;
    manager_tell(NEWS_NONE, "Loading the plugin %s", wanted->name);
    manager_ask_for_time(server->options->patience.start);
    if (wanted->trusted)
        return load_trusted(roster, file, wanted->path);
    struct account *account = server_account(server, geteuid(), NULL);
    if (!account)
        return image_does_not_fit();
    const struct plugin_source source = {
        .file = file,
        .launcher = -1,
        .path = wanted->path,
        .is_kept = true,
        .logs_output = wanted->saved && wanted->saved->logs_output,
    };
    struct error *error = remote_load(&server->remote, &account->user, &source, &roster->load);
    roster->loading = !error;
    return error;
}

static void recruit_next(struct roster *roster)
{
    struct member *recruit = g_new0(struct member, 1);
    g_ptr_array_add(roster->recruits, recruit);
    const struct plugin_config *wanted = last_wanted(roster);
    recruit->name = g_strdup(wanted->name);
    recruit->trusted = wanted->trusted;
    struct error *error = NULL;
    int file = open_file(wanted, &error);
    bool stays =
        file >= 0 && fstat(file, &recruit->file) == 0 && stays_on(roster, recruit, wanted->path);
    if (file >= 0 && !stays)
        error = load(roster, wanted, file);
    if (error)
        fail(roster, error);
    if (file >= 0)
        close(file);
}

static void commit(struct roster *roster)
{
    struct plugin_registry *plugin_registry = &roster->server->kept_plugins;
    for (guint i = 0; i < roster->members->len; i++) {
        const struct member *member = roster->members->pdata[i];
        if (member_find(roster->recruits, member->name) || !on_shelf(roster, member))
            continue;
        plugin_registry_remove(plugin_registry, member->name);
        log_about(LOG_INFO, &(struct log_subject){.plugin = member->name}, "unloaded the plugin %s",
                  member->name);
    }
    for (guint i = 0; i < roster->recruits->len; i++) {
        struct member *recruit = roster->recruits->pdata[i];
        const struct plugin_config *wanted = roster->wanted->pdata[i];
        if (!recruit->fresh)
            continue;
        plugin_registry_put(plugin_registry, g_steal_pointer(&recruit->fresh));
        log_about(LOG_INFO, &(struct log_subject){.plugin = wanted->name},
                  "loaded the %s plugin %s from %s", wanted->trusted ? "trusted" : "fenced",
                  wanted->name, wanted->path);
    }
    GPtrArray *former = roster->members;
    roster->members = roster->recruits;
    roster->recruits = former;
}

static void finish(struct roster *roster)
{
    struct error *error = g_steal_pointer(&roster->error);
    if (!error)
        commit(roster);
    g_ptr_array_set_size(roster->recruits, 0);
    defer_run();
    executor_let_run(roster->server->executor);
    roster->changed(roster, error);
}

static void proceed(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct roster *roster = context;
    if (roster->error || roster->recruits->len == roster->wanted->len) {
        finish(roster);
        return;
    }
    recruit_next(roster);
    if (!roster->loading)
        proceed_soon(roster);
}

bool roster_init(struct roster *roster, struct server *server,
                 void (*changed)(struct roster *roster, struct error *error))
{
    *roster = (struct roster){
        .server = server,
        .changed = changed,
        .load.finished = fenced_loaded,
        .proceed = event_new(server->loop, -1, 0, proceed, roster),
    };
    if (!roster->proceed)
        return false;
    roster->members = g_ptr_array_new_with_free_func(member_free);
    roster->recruits = g_ptr_array_new_with_free_func(member_free);
    return true;
}

void roster_deinit(struct roster *roster)
{
    if (!roster->proceed)
        return;
    if (roster->trusted)
        roster->trusted->roster = NULL;
    else if (roster->loading)
        remote_load_abandon(&roster->load);
    event_free(roster->proceed);
    g_ptr_array_unref(roster->members);
    g_ptr_array_unref(roster->recruits);
    defer_run();
    error_unref(roster->error);
    *roster = (struct roster){0};
}

void roster_change(struct roster *roster, const GPtrArray *wanted)
{
    roster->wanted = wanted;
    proceed_soon(roster);
}

struct error *roster_check(const GPtrArray *wanted)
{
    for (guint i = 0; i < wanted->len; i++) {
        struct error *error = NULL;
        int file = open_file(wanted->pdata[i], &error);
        if (file >= 0) {
            error = image_check(file);
            close(file);
        }
        if (error)
            return blame(wanted->pdata[i], error);
    }
    return NULL;
}
