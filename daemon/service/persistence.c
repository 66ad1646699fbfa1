#include "daemon/service/persistence.h"

#include "daemon/base/clock.h"
#include "daemon/server/support/log.h"
#include "daemon/service/manager.h"
#include "daemon/state/dropped.h"
#include "daemon/state/restore.h"
#include "daemon/state/save.h"

/* The time that the disk gets for each few megabytes, and for the last fsync(). */
#define DISK_TIMEOUT_NS (60 * NS_PER_SECOND)

/* The loop does not turn during a save or restore. This also holds off the manager's watchdog. */
static void extend_timeout(void)
{
    static uint64_t next;
    if (now_ns() < next)
        return;
    manager_extend_timeout(DISK_TIMEOUT_NS);
    next = now_ns() + NS_PER_SECOND;
}

struct error *persistence_open(struct persistence *persistence, const char *path)
{
    return path ? state_folder_open(&persistence->folder, path) : NULL;
}

struct error *persistence_restore(struct persistence *persistence, struct server *server)
{
    struct state_folder *folder = &persistence->folder;
    persistence->server = server;
    persistence->saved_plugins = g_ptr_array_new_with_free_func(saved_plugin_free);
    if (!folder->file)
        return NULL;
    manager_notify(MANAGER_STATUS, "Restoring %s", folder->file);
    manager_extend_timeout(DISK_TIMEOUT_NS);
    struct error *error = state_restore(server, folder, persistence->saved_plugins, extend_timeout);
    if (error)
        error_replace(
            &error,
            error_new(
                error->code,
                "cannot restore %s: %s. The file is unchanged; move it away to start without it",
                folder->file, error->message));
    return error;
}

/* Plugins */

static const struct saved_plugin *next_plugin(const struct persistence *persistence)
{
    const GPtrArray *plugins = persistence->saved_plugins;
    return plugins->len > 0 ? plugins->pdata[plugins->len - 1] : NULL;
}

/*
 * Logs that a plugin is left out, and keeps a copy of it. The next save will lack it, and its
 * original may be gone.
 */
static void leave_out(const struct persistence *persistence, const struct saved_plugin *saved,
                      const struct error *why)
{
    g_autofree char *kept = NULL;
    struct error *error =
        state_folder_keep_plugin(&persistence->folder, saved->name, saved->file, &kept);
    log_error("the saved plugin %s is left out: %s. %s %s", saved->name, why->message,
              error ? "No copy can be kept:" : "Its copy is now", error ? error->message : kept);
    error_unref(error);
}

static void end_load(struct persistence *persistence)
{
    configured_plugins_deinit(&persistence->configured);
    config_free(g_steal_pointer(&persistence->wanted));
}

/* Goes on to the next plugin. Takes over the error, which is NULL if this one has loaded. */
static void finish_plugin(struct persistence *persistence, struct error *error)
{
    const struct saved_plugin *saved = next_plugin(persistence);
    if (error)
        leave_out(persistence, saved, error);
    error_unref(error);
    state_folder_end_loading(&persistence->folder, saved->name);
    g_ptr_array_set_size(persistence->saved_plugins, (int)persistence->saved_plugins->len - 1);
}

static void plugin_loaded(struct configured_plugins *configured, struct error *error)
{
    struct persistence *persistence = container_of(configured, struct persistence, configured);
    end_load(persistence);
    finish_plugin(persistence, error);
    persistence_load_plugins(persistence, persistence->loaded);
}

static struct error *begin_load(struct persistence *persistence, const struct saved_plugin *saved)
{
    if (plugin_registry_find(&persistence->server->kept_plugins, saved->name))
        return error_new(-EEXIST, "the settings have one of that name");
    if (persistence->folder.is_stale)
        return error_new(-ESTALE, "it may have been replaced or unloaded since it was saved");
    if (saved->trusted && !state_folder_begin_loading(&persistence->folder, saved->name))
        return error_new(-EOWNERDEAD, "it is trusted, and the last daemon ended while it loaded");
    if (!configured_plugins_init(&persistence->configured, persistence->server, plugin_loaded))
        return error_no_memory();
    persistence->wanted = config_new();
    struct plugin_config *wanted = config_add_plugin(persistence->wanted, saved->name);
    wanted->path = g_strdup(saved->path);
    wanted->trusted = saved->trusted;
    wanted->saved = saved;
    configured_plugins_change(&persistence->configured, persistence->wanted->plugins);
    return NULL;
}

void persistence_load_plugins(struct persistence *persistence,
                              void (*loaded)(struct persistence *persistence))
{
    persistence->loaded = loaded;
    for (const struct saved_plugin *saved; (saved = next_plugin(persistence));) {
        struct error *error = begin_load(persistence, saved);
        if (!error)
            return;
        finish_plugin(persistence, error);
    }
    loaded(persistence);
}

void persistence_stop_loading(struct persistence *persistence)
{
    end_load(persistence);
    g_clear_pointer(&persistence->saved_plugins, g_ptr_array_unref);
}

/* Serving and stopping */

struct error *persistence_begin_serving(struct persistence *persistence)
{
    return state_folder_mark_stale(&persistence->folder);
}

bool persistence_save(struct persistence *persistence, bool is_private)
{
    const struct state_folder *folder = &persistence->folder;
    struct server *server = persistence->server;
    if (is_private || !folder->path)
        dropped_log_errors();
    if (!folder->path) {
        if (!is_private)
            dropped_log_state(server, "only a --state-dir would keep");
        return true;
    }
    manager_notify(MANAGER_STATUS, "Saving to %s", folder->path);
    manager_extend_timeout(DISK_TIMEOUT_NS);
    bool is_whole = false;
    struct error *error = state_save(server, folder, extend_timeout, &is_whole);
    if (!error) {
        log_info("saved %sthe state in %s", is_whole ? "" : "the rest of ", folder->path);
        return is_whole;
    }
    log_failure(error_prefix(error, "cannot save the state in %s: ", folder->path));
    if (!is_private)
        dropped_log_errors();
    dropped_log_state(server, "could not be saved");
    return false;
}

void persistence_deinit(struct persistence *persistence)
{
    persistence_stop_loading(persistence);
    state_folder_close(&persistence->folder);
}
